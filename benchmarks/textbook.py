"""The baseline: the bot that the tutorials would have one write, behind the smallest HTTP server.

It is a plain LangGraph ReAct loop whose tools return the `kubernetes` client's objects as YAML, and
a Self-RAG that asks the model one thing at a time. It has no queue, checkpoints, access rules,
redaction or chat platform to pay for. `python -m benchmarks.textbook PORT RUNBOOKS` serves it.
"""

import os
import re
import sys
from pathlib import Path

import yaml
from aiohttp import web
from kubernetes import client, config
from langchain.agents import create_agent
from langchain_openai import ChatOpenAI

SYSTEM = "You are a Kubernetes assistant. Use the tools to inspect the cluster, and then answer the user."
CHUNKS = 4


def cluster_tools(api):
    apps, core = client.AppsV1Api(api), client.CoreV1Api(api)

    def as_yaml(obj):
        return yaml.safe_dump(api.sanitize_for_serialization(obj))

    def get_deployment(name: str, namespace: str) -> str:
        """Get a Deployment as YAML."""
        return as_yaml(apps.read_namespaced_deployment(name, namespace))

    def list_pods(namespace: str, label_selector: str = "") -> str:
        """List pods as YAML."""
        return as_yaml(core.list_namespaced_pod(namespace, label_selector=label_selector))

    def list_events(name: str, namespace: str) -> str:
        """List an object's events as YAML."""
        return as_yaml(core.list_namespaced_event(namespace, field_selector=f"involvedObject.name={name}"))

    def get_logs(pod: str, namespace: str) -> str:
        """Get a pod's log."""
        return core.read_namespaced_pod_log(pod, namespace)

    def patch_deployment(name: str, namespace: str, patch: dict) -> str:
        """Patch a Deployment, and return it as YAML."""
        return as_yaml(apps.patch_namespaced_deployment(name, namespace, patch))

    return [get_deployment, list_pods, list_events, get_logs, patch_deployment]


async def self_rag(model, chunks, question):
    """Route, grade each chunk, generate, and grade the answer twice. Only its model calls are compared."""

    async def agrees(task, text):
        reply = await model.ainvoke([("system", f"{task} Answer yes or no."), ("user", text)])
        return reply.text.lower().startswith("yes")

    if not await agrees("Is this a question for the team's runbooks?", question):
        return "That is not in the runbooks."
    words = set(re.findall(r"\w+", question.lower()))
    nearest = sorted(chunks, key=lambda chunk: -len(words & set(re.findall(r"\w+", chunk.lower()))))[:CHUNKS]
    relevant = [one for one in nearest if await agrees("Is the text relevant?", f"{one}\n\n{question}")]
    context = "\n\n".join(relevant)
    answer = (await model.ainvoke([("system", f"Answer from this:\n{context}"), ("user", question)])).text
    grounded = await agrees("Is the answer grounded in the text?", f"{context}\n\n{answer}")
    useful = grounded and await agrees("Does the answer resolve the question?", f"{question}\n\n{answer}")
    return answer if useful else "I found no answer."


def main(port, runbooks):
    model = ChatOpenAI(model=os.environ["KUBEHAND_MODEL"])
    api = config.new_client_from_config(os.environ["KUBECONFIG"])
    agent = create_agent(model, cluster_tools(api), system_prompt=SYSTEM)
    pages = (page.read_text("utf-8") for page in Path(runbooks).glob("*.md"))
    chunks = [chunk for page in pages for chunk in re.split(r"\n(?=#)", page)]

    async def ask(request):
        state = await agent.ainvoke({"messages": [("user", await request.text())]})
        return web.Response(text=state["messages"][-1].text)

    async def look_up(request):
        return web.Response(text=await self_rag(model, chunks, await request.text()))

    async def ready(_):
        return web.Response()

    app = web.Application()
    app.add_routes([web.post("/ask", ask), web.post("/runbooks", look_up), web.get("/readyz", ready)])
    web.run_app(app, host="127.0.0.1", port=int(port), access_log=None, print=None, shutdown_timeout=0.1)


if __name__ == "__main__":
    main(*sys.argv[1:])
