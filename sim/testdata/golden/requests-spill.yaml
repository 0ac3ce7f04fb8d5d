trace: requests.jsonl
model: llama-3.1-8b
machine: h100-server
requests: {kv_room: 400MB}
