"""Documents and memories, their vectors, and the counter that says when either changed."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "documents",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("revision", sa.String, nullable=False),
        sa.Column("record", sa.Text, nullable=False),
    )
    op.create_table(
        "document_vectors",
        sa.Column("document_id", sa.String, primary_key=True),
        sa.Column("embedder", sa.String, primary_key=True),
        sa.Column("digest", sa.String, primary_key=True),
        sa.Column("vector", sa.LargeBinary, nullable=False),
    )
    generation = op.create_table("document_generation", sa.Column("number", sa.Integer, nullable=False))
    op.bulk_insert(generation, [{"number": 0}])
