"""A simulated node: it reports what a kubelet would for each pod, and runs nothing.

Its messages are those of kubelet 1.34 with containerd, so they are never translated.
"""
