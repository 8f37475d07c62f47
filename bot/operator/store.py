"""Incidents and alerts in SQL, so that any replica can take a click or an alert, or take over."""

import time
from collections.abc import Collection, Sequence

import sqlalchemy as sa

from agent.storage.database import Database, metadata
from bot.operator.model import Alert, Attention, Incident, Problem, fingerprint

incidents = sa.Table(
    "incidents",
    metadata,
    sa.Column("id", sa.String, primary_key=True),
    sa.Column("record", sa.Text, nullable=False),
    # Set once it is over and its card says so.
    sa.Column("closed_at", sa.Float, index=True),
    sa.Column("attention", sa.Text, nullable=False),
    sa.Column("clicked", sa.Boolean, nullable=False, index=True),
)
problems = sa.Table(
    "incident_problems",
    metadata,
    sa.Column("incident_id", sa.String, primary_key=True),
    sa.Column("subject", sa.String, primary_key=True),
    sa.Column("record", sa.Text, nullable=False),
)
alerts = sa.Table(
    "alerts",
    metadata,
    sa.Column("id", sa.String, primary_key=True),
    sa.Column("group_id", sa.String, nullable=False),
    sa.Column("heard_at", sa.Float, nullable=False),
    sa.Column("record", sa.Text, nullable=False),
)


class Store:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def save(self, incident: Incident, problem: Problem | None = None, *, closed: bool = False) -> None:
        own = {"record": incident.model_dump_json(), "closed_at": incident.ended_at if closed else None}
        insert = self._database.insert(incidents).values(id=incident.id, attention="{}", clicked=False, **own)
        statements = [insert.on_conflict_do_update(index_elements=["id"], set_=own)]
        if problem:
            key = {"incident_id": incident.id, "subject": fingerprint(tuple(problem.subject))}
            record = {"record": problem.model_dump_json()}
            insert = self._database.insert(problems).values(key | record)
            statements.append(insert.on_conflict_do_update(index_elements=list(key), set_=record))
        await self._database.run(lambda connection: [connection.execute(one) for one in statements])

    async def get(self, incident_id: str) -> Incident | None:
        return next(iter(await self._select(incidents.c.id == incident_id)), None)

    async def current(self, closed_since: float) -> list[Incident]:
        """The open incidents and those closed lately, oldest first."""
        return await self._select(incidents.c.closed_at.is_(None) | (incidents.c.closed_at >= closed_since))

    async def attend(self, incident_id: str, attention: Attention) -> None:
        values = {"attention": attention.model_dump_json(), "clicked": True}
        await self._database.execute(incidents.update().where(incidents.c.id == incident_id).values(values))

    async def take_clicks(self) -> dict[str, Attention]:
        """The incidents that were clicked since the last call."""
        clicked = incidents.c.clicked == sa.true()
        # Asked twice a second, so it takes the write lock only when there is something to take.
        if not await self._database.first(sa.select(incidents.c.id).where(clicked).limit(1)):
            return {}
        taking = incidents.update().where(clicked).values(clicked=False)
        rows = await self._database.rows(taking.returning(incidents.c.id, incidents.c.attention))
        return {row.id: Attention.model_validate_json(row.attention) for row in rows}

    async def hear(
        self, firing: Sequence[Alert], resolved: Collection[str], resolved_group: str = ""
    ) -> None:
        """An alert has a row for as long as it fires. Hearing it again only keeps it from expiring."""
        now = time.time()
        rows = [
            {"id": alert.id, "group_id": alert.group_id, "heard_at": now, "record": alert.model_dump_json()}
            for alert in sorted(firing, key=lambda alert: alert.id)
        ]
        insert = self._database.insert(alerts)
        upsert = insert.on_conflict_do_update(
            index_elements=["id"], set_={"heard_at": insert.excluded.heard_at}
        )

        def work(connection: sa.Connection) -> None:
            connection.execute(
                alerts.delete().where(alerts.c.id.in_(resolved) | (alerts.c.group_id == resolved_group))
            )
            for row in rows:
                connection.execute(upsert, row)

        await self._database.run(work)

    async def firing(self, heard_since: float) -> set[str]:
        query = sa.select(alerts.c.id).where(alerts.c.heard_at >= heard_since)
        return await self._database.run(lambda connection: set(connection.scalars(query)))

    async def alerts(self, ids: Collection[str]) -> list[Alert]:
        rows = await self._database.rows(sa.select(alerts.c.record).where(alerts.c.id.in_(ids)))
        return [Alert.model_validate_json(row.record) for row in rows]

    async def save_alert(self, alert: Alert) -> None:
        await self._database.execute(
            alerts.update().where(alerts.c.id == alert.id).values(record=alert.model_dump_json())
        )

    async def prune(self, closed_before: float, heard_before: float) -> None:
        old = incidents.c.closed_at < closed_before
        statements = (
            problems.delete().where(problems.c.incident_id.in_(sa.select(incidents.c.id).where(old))),
            incidents.delete().where(old),
            alerts.delete().where(alerts.c.heard_at < heard_before),
        )
        await self._database.run(lambda connection: [connection.execute(one) for one in statements])

    async def _select(self, where: sa.ColumnElement[bool]) -> list[Incident]:
        def work(connection: sa.Connection) -> list[Incident]:
            found = {}
            for row in connection.execute(incidents.select().where(where)).all():
                found[row.id] = incident = Incident.model_validate_json(row.record)
                incident.attention = Attention.model_validate_json(row.attention)
            members = problems.select().where(problems.c.incident_id.in_(found)).order_by("subject")
            for row in connection.execute(members):
                problem = Problem.model_validate_json(row.record)
                found[row.incident_id].problems[problem.subject] = problem
            return sorted(found.values(), key=lambda incident: incident.posted_at)

        return await self._database.run(work)
