"""Outputs in the layouts of tools that the recorded fixtures do not cover."""


def each(template, count=60):
    return "".join(template.replace("{n}", str(n)) + "\n" for n in range(count))


# Name: (command, what comes first, noise, what must survive line for line).
RUNS = {
    "go": (
        "go test -v ./...",
        "",
        each("=== RUN   TestSum{n}\n--- PASS: TestSum{n} (0.00s)"),
        "=== RUN   TestSplit\n    split_test.go:14: got 3, want 4\n--- FAIL: TestSplit (0.00s)\n"
        "FAIL\nFAIL\texample.com/shop\t0.012s\nok  \texample.com/shop/tax\t0.004s\n",
    ),
    "jest": (
        "npx jest --verbose",
        "",
        each("PASS src/part{n}.test.js\n  ✓ handles an error {n} (2 ms)"),
        "FAIL src/cart.test.js\n  ✕ adds up (3 ms)\n  ● adds up\n    Expected: 4\n    Received: 3\n"
        "    > 4 |   expect(sum(1, 2)).toBe(4);\n      at Object.toBe (src/cart.test.js:4:21)\n"
        "Tests:       1 failed, 60 passed, 61 total\n",
    ),
    "vitest": (
        "pnpm vitest run",
        " RUN  v2.1.0 /app\n",
        each(" ✓ src/part{n}.test.ts (3 tests) 4ms"),
        " FAIL  src/a.test.ts > cart > adds\nAssertionError: expected 3 to be 4\n"
        " ❯ src/a.test.ts:5:17\n      Tests  1 failed | 180 passed (181)\n",
    ),
    "mocha": (
        "npm test",
        "  cart\n",
        each("    ✔ keeps item number {n} in the basket"),
        "    1) adds up\n  60 passing (20ms)\n  1 failing\n  1) cart\n       adds up:\n"
        "     AssertionError: 3 == 4\n      at Context.<anonymous> (test/cart.js:9:12)\n",
    ),
    "maven": (
        "mvn test",
        "[INFO] Scanning for projects...\n",
        each(
            "[INFO] Running a.Part{n}Test\n[INFO] Tests run: 2, Failures: 0, Errors: 0, "
            "Skipped: 0, Time elapsed: 0.01 s -- in a.Part{n}Test"
        ),
        "[ERROR] a.CartTest.adds -- Time elapsed: 0.01 s <<< FAILURE!\n"
        "org.opentest4j.AssertionFailedError: expected: <4> but was: <3>\n"
        "\tat a.CartTest.adds(CartTest.java:9)\n"
        + each("[ERROR]   CartTest.case{n}:{n} expected: <1> but was: <2>", 40)
        + "[ERROR] Tests run: 161, Failures: 41, Errors: 0, Skipped: 0\n[INFO] BUILD FAILURE\n",
    ),
    "gradle": (
        "./gradlew test",
        "",
        each("> Task :part{n}:compileJava UP-TO-DATE\nPartTest > case{n}() PASSED"),
        "CartTest > adds() FAILED\n    AssertionFailedError at CartTest.java:9\n"
        "61 tests completed, 1 failed\nBUILD FAILED in 3s\n",
    ),
    "dotnet": (
        "dotnet test -v n",
        "",
        each("  Passed Shop.Tests.PartTests.Case{n} [< 1 ms]"),
        "  Failed Shop.Tests.CartTests.Adds [4 ms]\n  Error Message:\n   Expected: 4\n"
        "     at Shop.Tests.CartTests.Adds() in /src/CartTests.cs:line 9\n"
        "Failed!  - Failed:     1, Passed:    60, Skipped:     0, Total:    61\n",
    ),
    "rspec": (
        "bundle exec rspec",
        "",
        "." * 3000 + "F\n",
        "  1) Cart adds up\n     Failure/Error: expect(sum).to eq(4)\n"
        "     # ./spec/cart_spec.rb:5:in `block'\n3001 examples, 1 failure\n"
        "rspec ./spec/cart_spec.rb:4 # Cart adds up\n",
    ),
    "turbo": (
        "turbo run test",
        "",
        each("@shop/core:test: (pass) cart > keeps item {n} [0.10ms]"),
        "@shop/core:test: (fail) cart > adds up [1.00ms]\n@shop/core:test:  60 pass\n"
        "@shop/core:test: Ran 61 tests across 2 files. [9.00ms]\n",
    ),
}

# A command, and a line that it prints again and again.
PROGRESS = {
    "poetry install": "  - Installing part{n} (1.{n}.0)",
    "bundle install": "Fetching part{n} 1.{n}.0\nInstalling part{n} 1.{n}.0",
    "dnf install shop": "  Verifying        : part{n}-1.el9.x86_64      {n}/100",
    "./configure": "checking for part{n}.h... yes",
    "make": "cc -O2 part{n}.c -o part{n}.o -c",
    "ninja": "[{n}/100] CXX obj/shop/part{n}.o",
    "./gradlew assemble": "> Task :part{n}:compileJava",
    "docker build -t search-api .": " ---> Running in 0123456789ab",
    "docker compose pull": " 0123456789ab Downloading [==>   ]  {n}MB/120MB",
    "wget -O export.tgz https://example.test/a": "  {n}K .......... .......... {n}% 11.2M 9s",
    "aws s3 cp s3://a/b .": "Completed {n}.0 MiB/99.0 MiB (3.1 MiB/s) with 1 file(s) remaining",
    "python fetch.py": "Downloading model.bin: {n}% ({n} MB of 100 MB)",
    "python load.py": "Processed {n}00/10000 rows",
    "npm run dev -- --port 8080": "10:00:01 INFO served the request {n} in 3 ms",
}

# Long, and all of it needed.
DIAGNOSTICS = {
    "npx eslint .": each(
        "/app/src/part{n}.js\n  {n}:7  error  'a' is never used  no-unused-vars\n",
        200,
    )
    + "✖ 200 problems (200 errors, 0 warnings)\n",
    "tsc": each("src/a{n}.ts(4,15): error TS2339: Property 'name' does not exist on 'Card'.", 200),
    "go vet ./...": each("pkg/a{n}.go:4:2: declared and not used: total{n}", 300),
    "mypy .": each('shop/a.py:{n}: note: Revealed type is "builtins.list[builtins.int]"', 200),
    "pytest -q": "=========== FAILURES ===========\n"
    + each("E         - the line with the number {n} in it", 300)
    + "1 failed in 0.10s\n",
}

# A layout, and the one line of it that matters.
LOGS = {
    "access": (
        '10.0.0.{n} - - [05/Jan/2026:10:00:01 +0000] "GET /item/{n} HTTP/1.1" 200 51{n}',
        '10.0.0.9 - - [05/Jan/2026:10:00:01 +0000] "GET /item/9 HTTP/1.1" 502 519',
    ),
    "logfmt": (
        'time=2026-01-05T10:00:01Z level=info msg="served" id=a{n}f3c9e2 took=12ms',
        'time=2026-01-05T10:00:01Z level=info msg="served" id=a77f3c9e2 took=9100ms',
    ),
    "java": (
        "10:00:01.{n} [pool-1-thread-{n}] INFO a.b.Worker - polled queue",
        "10:00:01.5 [main] ERROR a.b.Worker - stopped\njava.lang.IllegalStateException: closed\n"
        "\tat a.b.Worker.run(Worker.java:41)\nCaused by: java.io.IOException: reset\n\t... 3 more",
    ),
}
