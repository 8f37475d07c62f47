question: according to our docs, how many services does team-journeys own?
runbooks: runbooks
cause: Three. It is only the backup of two more.
evidence:
- \b(3|three)\b(?!\])
wrong:
- owns \**(5|five)\b
cites: [owners.md]
tools: [search_knowledge]
