"""The lines of test runners, builds and installers that are known to say nothing about a failure.

A line that matches nothing here is kept. Patterns are matched at the start of a line.
"""

from __future__ import annotations

PASSED = "|".join(
    (
        r"[^\s:]+::\S+(?: \S+)*? PASSED(?: +\[ *\d+(?:%|/\d+)\])? *$",  # pytest
        r"(?:\[gw\d+\] (?:\[ *\d+%\] )?)?PASSED \S+::",
        r"test\S* \(\S+\) \.\.\. ok$",  # unittest
        r"test \S.* \.\.\. ok$",  # cargo
        r" +PASS \[ *[\d.]+s\] ",  # nextest
        r" *--- PASS: \S+ \([\d.]+s\)$",  # go
        r"\? +\t\S+\t\[no test files\]$",
        r" ?PASS +\S+(?: \S+)?(?: \([\d.]+ m?s.*\))?$",  # jest
        r" *(?:[✓✔√]|\(pass\)) +\S",  # jest, vitest, mocha, node, bun, playwright
        r" *Passed \S.* \[[<\d][\w .]*\]$",  # dotnet
        r"\S+ > .* PASSED$",  # gradle
        r"\[INFO\] Tests run: \d+, Failures: 0, Errors: 0, Skipped: 0, Time elapsed",  # maven
        r" *\d+/\d+ Test +#\d+: \S+ \.+ +Passed ",  # ctest
        r"\[ +OK \] \S",  # googletest
        r"\S+#test\S* = [\d.]+ s = \.$",  # minitest
    )
)

TAP_PASSED = r" *ok \d+(?!.*# *(?:SKIP|TODO|skip|todo))(?: |$)"

STARTED = "|".join(
    (
        r"=== (?:RUN|PAUSE|CONT|NAME) +\S+$",
        r" *# Subtest: ",
        r"\[INFO\] Running [\w.$]+$",
        r"\[ RUN +\] \S",
        r" *Start +\d+: \S+$",
        r"\S+\.py::\S+ *$",
        r"Collecting \S+(?: \(from .*\))?$",
        r"\[ *[\d,]+(?:%| ?/ ?[\d,]+)\] (?:Building|Compiling|Linking|Generating|CC|CXX) ",
        r" +(?:CC|CXX|CCLD|CXXLD|AS|AR|LD)(?: \[M\])? +\S+$",
        r"(?:CC|CXX|\[CC\]|\[CXX\]| *Compiling) +\S+\.(?:[co]|cc|cpp)(?: ?\.\.\.)?$",
        r"make\[\d+\]: Entering directory |> Task :\S+$",
        r"(?:reading sources|writing output)\.\.\. \[ *\d+%\] \S+$",  # sphinx
        # A meter that prints a line for each state, of which the last says how far it got.
        r"(?i:progress|(?:down|up)load(?:ing|ed)|process(?:ing|ed)|completed)(?: \S+:|:)? +"
        r"(?:[\d.]+%|[\d.]+(?: ?[kKMG]i?B)?/[\d.]+(?: ?[kKMG]i?B| [a-z]+s)?)"
        r"(?: \([\d.% /]*(?:(?:[kKMG]i?B|of|/s)[\d. /]*)*\))?(?: with \d+ file.s. remaining)?$",
        r"\[[#=>. -]{10,}\] +[\d.]+%$|frame= *\d+ fps=.* speed= *\S+ *$",
        r"\S+: Still \w+ing\.\.\. \[.*elapsed\]$",  # terraform
    )
)
"""These say whose output follows, so they stay if any does."""

PROGRESS = "|".join(
    (
        r"(?:\S+\.py )?[.sxXFE]+ +\[ *\d+%\]$|\.[.sxFE*S]{9,}$",
        r"(?:cachedir|hypothesis profile|asyncio|benchmark):? ",
        r" +(?:Compiling|Checking|Downloaded|Downloading|Fresh|Documenting) \S+ v\d",
        r" +(?:Building|Downloading) (?:\[|crates )",
        r"go: (?:downloading|finding|extracting) ",
        r"(?:\[INFO\] )?Download(?:ing|ed) from [\w.-]+: |Progress \(\d+\): ",
        r"\[INFO\] *(?:-{8,}(?:[<\[] .* [>\]]-+)?)? *$",
        r"\[INFO\] (?:skip non existing resourceD|Copying \d+ resource|Using '.*' encoding)",
        r"> Task :\S+ (?:UP-TO-DATE|NO-SOURCE|SKIPPED|FROM-CACHE)$",
        r"\[ *\d+%\] Built target |make\[\d+\]: (?:Leaving directory|Nothing to be done for) ",
        r" *(?:Requirement already satisfied: .* \(from |Using cached \S)",
        r"Installing collected packages: | *Stored in directory: | *Created wheel for \S+: ",
        r" +(?:Preparing|Building|Installing|Getting) .*(?:started|status 'done'|\.\.\. done)$",
        r" *Downloading \S+\.(?:whl|gz|zip|metadata) \(| +Obtaining dependency information for ",
        r" *(?:[━╸╺]{10,}|\|[█▏▎▍▌▋▊▉ ]{10,}\|) [\d./]+ [kMG]B",
        r"(?:copying \S+ -> |creating )build/\S+$",  # setuptools
        r" +[-•] (?:Install|Download)ing \S+ \(v?\d[\w.+-]*\)(?:: Extracting archive)?$",
        r"(?:Installing|Using) [a-z][\w-]* \d+\.[\d.]+(?: with native extensions)?$",  # bundler
        r"Progress: resolved \d+, .*\d$|npm (?:http fetch GET 200|http cache|timing) |➤ YN0013: ",
        r"\(\d+/\d+\): \S+ +[\d.]+ [kM]?B/s \| | +(?:Installing|Verifying) +: \S+ +\d+/\d+ *$",
        r"checking (?:for|whether|if) .*\.\.\. (?:\(cached\) )?yes$",  # configure
        r"-- (?:Looking for|Performing Test) \S+(?: - (?:found|Success))?$",  # cmake
        r" +(?:Restored \S+proj |Determining projects to restore)",
        r"(?:Get|Hit):\d+ http|(?:Preparing to unpack|Selecting previously unselected) ",
        r"(?:Unpacking|Setting up|Processing triggers for) \S+ \(\S+\)(?: over \S+)? \.\.\.$",
        r"\(Reading database \.\.\. |\(\d+/\d+\) Installing \S+ \(\S+\)$|Fetching \S+ \d[\w.]*$",
        r" *Download(?:ing|ed) [\w.-]+(?: \([\d.]+[KMG]iB\))?$",  # uv
        r" *\d+K(?: [.,]{1,10}){1,6} +(?:\d+% *)?[\d.,]+[KMG]?(?:[ =][\dhms.,]+)?$",  # wget
        r" *\d+ +[\d.]+[kMG]? +\d+ +[\d.]+[kMG]? +\d+ +\d+ .*[\d-]:[\d-]{2}:[\d-]{2} +\S+$",  # curl
        r" +[\d,.]+[KMG]? +\d+% +[\d.]+[kMG]?B/s +\d+:\d\d:\d\d",  # rsync
        r"(?:remote: )?(?:\w+ing (?:objects|deltas|files)): +\d+% \(\d+/\d+\)(?!.*done)",  # git
        r"(?:[\w .-]{1,40}: )? *\d+%\|.*\| *\S+/\S+ \[[\d:]+<[\d:?]+, +[^,]*\]$",  # tqdm
        r"(?:<s> )?\[webpack\.Progress\] \d+% ",
        r"(?:#\d+ )?(?:extracting )?sha256:[0-9a-f]{64}(?: [\d.]+\w*B / [\d.]+\w*B)?"  # docker
        r"(?: [\d.]+s)?(?: done)?(?<![0-9a-f]{9})$|#\d+ (?:DONE [\d.]+s$|transferring \w+: )",
        r" ---> (?:Running in |Removed intermediate container )?[0-9a-f]{12}$",
        r"Removing intermediate container [0-9a-f]{12}$",
        r" ?[0-9a-f]{12}:? (?:Pulling fs layer|Waiting|Downloading|Verifying Checksum|Extracting|"
        r"(?:Download|Pull) complete|(?:Layer a|A)lready exists|Preparing|Pushing|Pushed)",
    )
)

COMPILING = (
    r"(?:libtool: compile: +|ccache )?(?:\S*[/-])?(?:gcc|g\+\+|cc|c\+\+|clang(?:\+\+)?|gfortran)"
    r"(?:-\d+)? (?:.* )?-c(?: |$)"
)
"""A build's echo of a compiler's command. The first with each set of flags stays."""

PREFIX = (
    r"(?:(?:[^\t]{1,100}\t){2})?\ufeff?\d{4}-\d\d-\d\dT[\d:]{8}\.\d{7}Z "
    r"(?:[\w@/.-]{1,80}:[\w:-]{1,40}: )?|[\w@/.-]{1,80}:[a-z][\w:-]{0,40}: |#\d+ \d+\.\d+ "
)
"""What a CI service, a monorepo's task runner or a container's build puts before every line."""

GUTTER = r" +\|$"

RUNNER_FRAME = "|".join(
    (
        r"\s+(?:at )?(?:async )?(?:\S+(?: \S+){0,3} \()?node:[\w/]+:\d+:\d+\)?$",
        r"\s+at .*node_modules/(?:jest-(?:circus|runner|jasmine2)|mocha|@vitest/runner|tinypool)/",
        r"\s+at (?:app//)?(?:org\.junit\.|org\.apache\.maven\.surefire\.|org\.gradle\.)",
        r"\s+at (?:java\.base/)?(?:java\.lang\.reflect|jdk\.internal\.reflect|sun\.reflect)\.",
        r"\s+at System\.(?:Reflection\.|RuntimeMethodHandle\.)",
    )
)

TOTALS = "|".join(
    (
        r"=* ?\d+ (?:passed|failed|errors?|skipped|deselected)\b.* in [\d.]+s",  # pytest
        r"Ran \d+ tests? (?:in|across) ",  # unittest, bun
        r"test result: (?:ok|FAILED)\. \d| +Summary \[ *[\d.]+s\] \d+",  # cargo
        r"(?:ok +|FAIL)\t\S+[\t ]",  # go
        r" *(?:Tests|Test Files|Test Suites):? +\d+ (?:passed|failed|skipped|todo)",  # jest, vitest
        r" +\d+ (?:passing|failing|passed|failed)(?: \(.*\))?$",  # mocha, playwright
        r"[#ℹ] (?:pass|fail) +\d+$",  # node, TAP
        r"\d+ (?:examples?|runs), \d+ (?:failures?|assertions)",  # rspec, minitest
        r"(?:\[\w+\] )?BUILD (?:SUCCESS|FAILURE|FAILED)|\[\w+\] Tests run: \d+",  # maven, gradle
        r"(?:Passed|Failed)! +- Failed: +\d|Total tests: \d|Build (?:succeeded|FAILED)\.",  # dotnet
        r"\d+% tests passed, \d|\[ +(?:PASSED|FAILED) +\] \d+ test",
        r"Found \d+ errors?\b|✖ \d+ problems? \(|\d+ (?:errors?|warnings?) generated",  # linters
        r"error: (?:could not compile|aborting due to)| +Finished .* target\(s\) in ",
    )
)
