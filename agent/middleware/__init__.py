"""What stands between the ReAct loop and the model, and between it and the tools."""
