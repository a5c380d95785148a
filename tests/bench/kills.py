"""Kills passes at random moments and resumes them. Usage: kills.py [KILLS for each command]."""

import random
import subprocess
import sys

import numpy as np
from common import WEIR, WORK, generated, weir


def numbers(answer: dict) -> list[float]:
    if "pairs" in answer:
        return [answer["entries"], *(pair["value"] for pair in answer["pairs"])]
    return [answer["rows"], *(row["estimate"] for row in answer["coefficients"])]


def survive(command: list[object], kills: int) -> None:
    state = WORK / "killed.state"
    unbroken = weir(*command)
    done = passes = 0
    while done < kills:
        state.unlink(missing_ok=True)
        while True:
            resume = ["--resume", state] if state.exists() else []
            words = [WEIR, *command, *resume, "--save", state, "--checkpoint-every", "20ms"]
            try:
                subprocess.run(
                    list(map(str, words)),
                    capture_output=True,
                    check=True,
                    timeout=random.uniform(0, 1.5 * unbroken.seconds),
                )
                break
            except subprocess.TimeoutExpired:
                done += 1
        passes += 1
        np.testing.assert_allclose(
            numbers(weir("solve", state, *command[2:]).answer),
            numbers(unbroken.answer),
            1e-11,
            1e-13,
        )
    print(
        f"{command[0]}: {done} kills in {passes} passes, each of which ended in the unbroken answer"
    )


if __name__ == "__main__":
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 100
    survive(["regress", generated("kills.csv.zst", "regression", "--rows", "1e6")], count)
    matrix = generated("kills.mtx.zst", "--noise", 1, "--noise-entries", "3e6")
    survive(["eigs", matrix, "-k", 4, "--memory", "64M"], count)
