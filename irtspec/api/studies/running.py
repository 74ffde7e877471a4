"""Running a study's replications wherever there are workers, and keeping each as it ends."""

import os
import secrets
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import contextmanager, suppress
from itertools import product
from pathlib import Path
from typing import Any

from tqdm import tqdm

from irtspec.api.spec import Spec, as_spec
from irtspec.api.studies.replication import RANKED_DRAWS, Replication, replicate, seeds, simulated
from irtspec.api.studies.settings import Place, Settings, packed
from irtspec.api.studies.study import Study
from irtspec.engine.processes import usable_cores
from irtspec.engine.waiting import Waiting
from irtspec.errors import DataError, IrtspecError, OptionError, SamplingError
from irtspec.folders import FolderKind, StrPath, written_file
from irtspec.options import whole_number

STUDY_FOLDER = FolderKind("a study", lambda folder: (folder / "study.json").is_file())
_MOST_REPLICATIONS = 1_000_000


def _sizes(name: str, given: int | Iterable[int], least: int) -> list[int]:
    listed = list(given) if isinstance(given, Iterable) else [given]
    if not listed:
        raise OptionError(f"Give at least one number of {name}.")
    return sorted({whole_number(name, each, least) for each in listed})


def _earlier(folder: Path | None) -> Settings | None:
    if folder is None or not (file := folder / "study.json").exists():
        return None
    try:
        return Settings.model_validate_json(file.read_bytes())
    except (OSError, ValueError) as error:
        raise DataError(
            f"{file} is damaged, so the study cannot resume. Name a new folder."
        ) from error


def _file(folder: Path, place: Place) -> Path:
    return folder / "replications" / f"{'-'.join(map(str, place))}.json"


def _finished(folder: Path, places: Sequence[Place]) -> dict[Place, Replication]:
    """Failures are tried again, since a full disk or a lost worker may have been the cause."""
    found = {}
    for place in places:
        with suppress(OSError, ValueError):
            found[place] = Replication.model_validate_json(_file(folder, place).read_bytes())
    return {place: each for place, each in found.items() if not each.failure}


def _rehearse(settings: Settings, cells: Iterable[Place]) -> None:
    """A mistake in the settings stops the study at once, where bad luck fails one replication."""
    with settings.unpacked() as files:
        for cell in cells:
            for number in range(1, 4):
                try:
                    place = cell._replace(number=number)
                    data, spec = simulated(files, place, seeds(settings, place)[0])
                    spec.stan(data.responses, data.itemdata)
                    break
                except DataError:
                    if number == 3:
                        raise


@contextmanager
def _executor(workers: int | None, scheduler: str | None, client: Any) -> Iterator[Executor]:
    if sum(each is not None for each in (workers, scheduler, client)) > 1:
        raise OptionError("Give only one of workers, scheduler and client.")
    if client is not None:
        yield client if isinstance(client, Executor) else client.get_executor(pure=False)
    elif scheduler is not None:
        try:
            from distributed import Client
        except ImportError as error:
            raise OptionError(
                "A scheduler needs the Dask extra: pip install 'irtspec[dask]'"
            ) from error
        try:
            connected = Client(scheduler, timeout=10)
        except (OSError, ValueError) as error:
            message = f"No Dask scheduler answers at {scheduler}. Check the address. ({error})"
            raise OptionError(message) from error
        with connected:
            yield connected.get_executor(pure=False)
    else:
        from loky import ProcessPoolExecutor  # unlike Python's own, it needs no __main__ guard

        pool = ProcessPoolExecutor(
            usable_cores() if workers is None else whole_number("workers", workers, 1, 1024)
        )
        try:
            yield pool
        except BaseException:
            pool.shutdown(kill_workers=True)
            raise
        pool.shutdown()


def _run(
    settings: Settings, places: Sequence[Place], executor: Executor, waiting: Waiting
) -> Iterator[Replication]:
    futures: dict[Future[Replication], Place] = {}

    def submit(place: Place) -> Future[Replication]:
        future = executor.submit(replicate, settings, place)
        futures[future] = place
        return future

    try:
        for future in waiting.completed(map(submit, places)):
            try:
                yield future.result()
            except BrokenExecutor as error:
                raise SamplingError(
                    "A worker was ended, perhaps for want of memory. Run the study again with "
                    "fewer workers; with the same folder, it resumes."
                ) from error
            except IrtspecError:
                raise
            except Exception as error:  # such as Dask's, for a task that outlived its workers
                yield Replication(place=futures[future], failure=f"{type(error).__name__}: {error}")
    finally:
        for future in futures:
            future.cancel()


def recover(
    spec: Spec,
    persons: int | Iterable[int],
    items: int | Iterable[int] | None,
    replications: int,
    *,
    seed: int | None = None,
    out: StrPath | None = None,
    fit: Spec | StrPath | None = None,
    sbc: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    client: Any = None,
    chains: int = 4,
    draws: int | None = None,
    progress: bool = True,
    **simulation: Any,
) -> Study:
    cells = list(
        product(_sizes("persons", persons, 10), [0] if items is None else _sizes("items", items, 1))
    )
    n = whole_number("replications", replications, 1, _MOST_REPLICATIONS // len(cells))
    # By number first, so that an interrupted study has some of every cell.
    places = [Place(*cell, number) for number in range(1, n + 1) for cell in cells]
    folder = None if out is None else STUDY_FOLDER.check(out)
    earlier = _earlier(folder)
    if seed is None:
        seed = earlier.seed if earlier else secrets.randbelow(2**31)
    settings = packed(
        spec,
        spec if fit is None else as_spec(fit),
        simulation,
        seed=whole_number("seed", seed, 0),
        sbc=sbc,
        chains=whole_number("chains", chains, 1, 64),
        draws=None if draws is None else whole_number("draws", draws, RANKED_DRAWS if sbc else 10),
    )
    if earlier and (
        changed := [name for name, value in settings if value != getattr(earlier, name)]
    ):
        raise OptionError(
            f"{os.fspath(out or '')} holds a study with another {' and '.join(changed)}. Repeat "
            "its settings to resume it, or name a new folder."
        )
    _rehearse(settings, places[: len(cells)])
    done = _finished(folder, places) if folder else {}
    with (
        _executor(workers, scheduler, client) as executor,
        tqdm(
            total=len(places), initial=len(done), unit="fit", disable=None if progress else True
        ) as bar,
        Waiting() as waiting,
    ):
        if folder and not earlier:
            with STUDY_FOLDER.written(folder) as new:
                (new / "study.json").write_text(settings.model_dump_json(indent=1), "utf-8")
        remaining = [place for place in places if place not in done]
        for each in _run(settings, remaining, executor, waiting):
            done[each.place] = each
            if folder:
                with written_file(_file(folder, each.place)) as file:
                    file.write_text(each.model_dump_json(), "utf-8")
            bar.update()
    study = Study(settings, [done[place] for place in sorted(places)])
    if folder:
        study.write_tables(folder)
    return study
