from leaderboards.board import built_boards
from leaderboards.staleness import is_stale


def wrong_notices(root):
    """A sentence for each board whose page, or whose line in the README, is wrong about being stale."""
    readme, wrong = (root / "README.md").read_text(encoding="utf-8"), []
    for folder in built_boards(root):
        name, stale = folder.path.name, is_stale(folder, folder.results_file.read_text(encoding="utf-8"))
        if {folder.says_stale, f"({name}/board.md) (stale)" in readme} != {stale}:
            wrong.append(f"{name} is stale and does not say so" if stale else f"{name} is fresh and says it is stale")
    return wrong
