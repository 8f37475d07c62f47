"""The agent: reads the cluster, diagnoses, plans changes. It knows nothing about chat platforms."""
