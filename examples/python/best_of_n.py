"""Best of N: set a sandbox up once, try each candidate in a fork, and keep the best one's files.

The candidates stand for a model's samples.
"""

import asyncio
import math
from contextlib import AsyncExitStack

from emberpod import AsyncSandbox

CANDIDATES = {
    "odd numbers": "def count_primes(n): return n // 2",
    "trial division": """
def count_primes(n):
    return sum(all(k % d for d in range(2, k)) for k in range(2, n))
""",
    "sieve": """
def count_primes(n):
    is_prime = bytearray([1]) * n
    for k in range(2, int(n**0.5) + 1):
        is_prime[k * k :: k] = bytes(len(range(k * k, n, k)))
    return sum(is_prime[2:])
""",
}
JUDGE = """
import time
from solution import count_primes

start = time.process_time()
assert count_primes(10_000) == 1229
print(time.process_time() - start)
"""


async def seconds_of(fork: AsyncSandbox, code: str) -> float:
    await fork.files.write("solution.py", code)
    result = await fork.run("python3 judge.py", timeout=60)
    return float(result.stdout) if result.exit_code == 0 else math.inf


async def main() -> None:
    async with await AsyncSandbox.create() as base, AsyncExitStack() as cleanup:
        await base.files.write("judge.py", JUDGE)
        forks = [await cleanup.enter_async_context(f) for f in await base.fork(len(CANDIDATES))]
        times = await asyncio.gather(*map(seconds_of, forks, CANDIDATES.values()))
        for name, seconds in zip(CANDIDATES, times, strict=True):
            print(f"{name}: " + (f"right, {seconds:.4f} s" if seconds < math.inf else "wrong"))

        best = times.index(min(times))
        await base.restore((await forks[best].checkpoint("best of N")).id)
        kept = await base.files.read_text("solution.py")
        print("Kept:", next(name for name, code in CANDIDATES.items() if code == kept))


asyncio.run(main())
