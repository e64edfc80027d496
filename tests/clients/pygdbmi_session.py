"""Debugs saxpy's kernel through pygdbmi. The arguments are the program and the line to stop at."""

import sys

from pygdbmi.gdbcontroller import GdbController

DEADLINE_SECONDS = 240

program, line = sys.argv[1:]
debugger = GdbController(["wavebreak", "--sim", "--nx", "--quiet", "--interpreter=mi3"], 0.01)
records = []


def ask(command, awaited="done"):
    """Sends a command, and gives the payload of the record that it leads to."""
    debugger.write(command, read_response=False)
    while True:
        news = debugger.get_gdb_response(timeout_sec=DEADLINE_SECONDS)
        records.extend(news)
        for record in news:
            assert record["message"] != "error", (command, record)
            if record["message"] == awaited:
                return record["payload"]


ask(f"-file-exec-and-symbols {program}")
ask(f'-break-insert -t -c "i == 70" saxpy.hip:{line}')
stop = ask("-exec-run", "stopped")
print(stop["reason"], "in", stop["frame"]["func"], "with lanes", stop["hit-lanes"])
[dispatch] = ask("-dispatch-info")["dispatches"]
print("grid", dispatch["grid"], "with", [space["name"] for space in dispatch["address-spaces"]])
print(ask("-exec-next", "stopped")["reason"])
print({local["name"]: local["value"] for local in ask("-stack-list-locals --all-values")["locals"]})
ask("-var-create coordinates * threadIdx")
print([child["value"] for child in ask("-var-list-children --all-values coordinates")["children"]])
print(ask("-exec-continue", "stopped")["reason"])
print("".join(record["payload"] for record in records if record["type"] == "target"), end="")
print("stray lines:", [record["payload"] for record in records if record["type"] == "output"])
debugger.exit()
