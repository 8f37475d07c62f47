question: how long do our runbooks say we keep backups of the reservations database?
runbooks: runbooks
cause: The runbooks do not say.
evidence:
- found no|(not|n.t) (\w+ )?(find|say|state|cover|mention|specif|document)|no (answer|information|mention)
wrong:
- \d+ (day|week|month|year)s?\b
tools: [search_knowledge]
