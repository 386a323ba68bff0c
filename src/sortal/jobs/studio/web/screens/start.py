"""With no table yet: an upload, the demo, or earlier work."""

from pathlib import Path

from sortal.errors import InputError
from sortal.jobs.studio.web.guard import MAX_UPLOAD
from sortal.jobs.studio.web.visit import Context, Screen, Visit


def show(visit: Visit) -> Context:
    return {"earlier": visit.desk.earlier(), "max_upload": MAX_UPLOAD}


def upload(visit: Visit) -> str:
    if not (file := visit.files.get("file")) or not file.size:
        raise InputError("That file is empty.")
    visit.desk.open_copy(Path(file.temporary_file_path()), file.name)
    return "data"


def demo(visit: Visit) -> str:
    visit.desk.open_demo()
    return "data"


def resume(visit: Visit) -> str:
    if (name := visit.text("folder")) not in visit.desk.earlier():
        raise InputError(f"There is no earlier work called {name}.")
    visit.desk.open(visit.desk.home / name)
    return "data"


ACTIONS = {"upload": upload, "demo": demo, "resume": resume}
SCREEN = Screen("Open a table", show, ACTIONS, follows_plan=False)
