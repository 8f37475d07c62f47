"""The only importer of `kubernetes`: a scoped client, compact views and logs."""
