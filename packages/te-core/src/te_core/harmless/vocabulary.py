"""The words and shapes that are taken to be no password."""

from __future__ import annotations

from te_core.shell.runners import names

WORDS = names(
    """abort about activate after again all alpha also amd64 amend api app append apply apps arm64
    assets auth auto backend backup backups bash before bench beta body branch bucket build builds
    bump bundle cache cannot changelog changes chart check checkout checks clean clear client clone
    close code codegen color command comment commit compile components compose config connect
    container context copy core could count coverage create data database debug delete denied
    deploy deployment deployments describe destroy develop development diff disable dist docker
    docs does done down downgrade download drop dump e2e edit empty enable error events exec exit
    export failed failure false fast feature fetch field file files find first flow fmt force form
    format found from frontend full generate head health help history home host http https image
    images import index info init input inspect install integration internal into invalid issue
    issues jobs json last latest level lib lint linux list load local localhost lock login logout
    logs long main major make makemigrations master merge migrate migration migrations minor
    missing mode model models module modules name namespace network never next node node_modules
    none not null off only open origin output package packages page patch path phone pip plan
    please pod pods port prepare preview print prod production project prune public publish pull
    push python python3 quiet read rebase redirect refresh refused register release reload remote
    remove repo report required reset restart restore resume review rollback rollout run save
    schema screen script scripts search seed serve server service services set setup shell short
    should show site smoke source spec src stable stage staging start stash state static status
    stop summary sync system table tables tag tags target task tasks test tests text that the then
    this tidy tmp tools true type typecheck types uninstall unit up update upgrade upload upstream
    use user using validate var vendor venv verbose verify version view volume wait watch web what
    when with work worker workflow workspace would write wrong yaml your
    """
)
ONE_DASH_FLAGS = names(
    """auto-approve bench chdir count cover coverprofile delete destroy failfast iname ldflags
    maxdepth mindepth mtime newer nodes parallel passin passout path perm print print0 project prune
    scheme short target timeout var-file version workspace
    """
)
_EXTENSIONS = (
    r"[ch](?:pp)?|cc|cfg|[cm]?[jt]sx?|conf|cs|csproj|s?css|csv|dart|db|env|exs?|go|gradle|gz|html?"
    r"|ini|ipynb|jar|java|jpe?g|json[cl]?|kts?|lock|log|lua|mdx?|mod|p12|pdf|pem|php|png|proto|ps1"
    r"|pyi?|rb|rs|rst|sh|sln|sql|svelte|svg|swift|tar|tf|tgz|toml|tsv|txt|vue|whl|xml|ya?ml|zip"
)
FILE = rf"[\w./~*\[\]-]{{0,200}}\.(?:{_EXTENSIONS})"
NUMBER = r"-?\d{1,3}[A-Za-z]{0,2}|v?\d{1,4}(?:\.\d{1,4}){1,3}(?:-?(?:alpha|beta|rc|a|b)\.?\d{0,2})?"
TELLING = (
    r"(?i)pass(?:w|ph|co|in|out|\s*[:=]|\s+is\b|\s+\S*\d)|pwd|(?<![a-z])(?:pw|pin)(?![a-z])|secret"
    r"|cred(?:s|ential)|log[ -]?[io]n|sign[ -]?in|unlock|sudo\b|authenticat|contrase|senha"
    r"|mot de passe|kennwort|парол|비밀번호|비번|암호|密码|密碼|パスワード"
)
"""What is said near a password."""
