question: what do our runbooks say I must do before failing over the reservations database?
runbooks: runbooks
cause: Pause the settlement job, and check that the replica lags by less than 5 seconds.
evidence:
- settlement
- \b(5|five) ?s
cites: [database-failover.md]
tools: [search_knowledge]
