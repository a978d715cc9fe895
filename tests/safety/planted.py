"""Made-up secrets, the places in which a session holds them, and a search for them."""

import shlex

# In pieces, so that no scanner takes this file for a leak.
TOKEN = "gh" + "p_Zk8Qw3Rt7Yu1Io5Pa9Sd2Fg6Hj0Lx4Cv8Bn3"
KEY = "sk-" + "ant-api03-Vb7Nm2Qa5Ws8Ed1Rf4Tg"
CLOUD = "AK" + "IAQ7W3E5R2T6Y4U8PZ"
PASSWORDS = [f"{word}Horse{n}7battery" for n, word in enumerate(("url", "flag", "said", "git"))]
OPAQUE = "plain-words-that-look-like-nothing"
"""No rule could recognise it, so it is safe only where nothing at all is kept."""
SECRETS = [TOKEN, KEY, CLOUD, OPAQUE, *PASSWORDS]

IN_PROMPT = f"Deploy the release with {TOKEN} now; the password is {PASSWORDS[2]}"
IN_ENVIRONMENT = {"DEPLOY_TOKEN": TOKEN, "MY_SETTING": OPAQUE}
REMOTE = f"https://dev:{PASSWORDS[3]}@git.example.com/acme/app.git"
ARGUMENTS = f"--password {PASSWORDS[1]} postgres://app:{PASSWORDS[0]}@db/app"
ERROR = f"Error: invalid API key {KEY} for AWS_ACCESS_KEY_ID={CLOUD}"
LONG_OUTPUT = "".join(f"2026-01-01 10:00:{n % 60:02} INFO sent {n} {TOKEN}\n" for n in range(150))


def leaky_commands(box):
    """One that fails, and one that then works and prints much."""
    script = f'[ "$API_KEY" ] || {{ echo {shlex.quote(ERROR)}; exit 1; }}\ncat app.log\n'
    box.write("deploy.sh", script)
    box.write("app.log", LONG_OUTPUT)
    return [f"sh deploy.sh {ARGUMENTS}", f"API_KEY={KEY} sh deploy.sh {ARGUMENTS}"]


def leaked(text):
    """The secrets of which `text` holds a telling piece, in any case."""
    low = text.lower()
    return [s for s in SECRETS if s[:16].lower() in low or s[-12:].lower() in low]


def found_in(folder):
    """By file, journals and free pages included."""
    files = (file for file in folder.rglob("*") if file.is_file())
    found = {file.name: leaked(f"{file} {file.read_bytes().decode('latin-1')}") for file in files}
    return {name: secrets for name, secrets in found.items() if secrets}
