"""Incidents, the problems on their cards, and the alerts that are firing."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "incidents",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("record", sa.Text, nullable=False),
        sa.Column("closed_at", sa.Float, index=True),
        sa.Column("attention", sa.Text, nullable=False),
        sa.Column("clicked", sa.Boolean, nullable=False, index=True),
    )
    op.create_table(
        "incident_problems",
        sa.Column("incident_id", sa.String, primary_key=True),
        sa.Column("subject", sa.String, primary_key=True),
        sa.Column("record", sa.Text, nullable=False),
    )
    op.create_table(
        "alerts",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("group_id", sa.String, nullable=False),
        sa.Column("heard_at", sa.Float, nullable=False),
        sa.Column("record", sa.Text, nullable=False),
    )
