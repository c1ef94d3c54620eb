"""Each command: a call to the documented Python function, and its result as text or JSON."""

from __future__ import annotations

import json as jsonlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import emitter
from emitter.hardware.figures import Report
from emitter.support import ranks
from emitter.support.errors import EmitterError
from emitter.support.filetypes import CSV, MODEL, NPY, TSV
from emitter.support.outputs import check_output


class Outcome(NamedTuple):
    text: str
    figures: Mapping[str, Any] | None = None
    passed: bool = True


def _percent(share: float) -> str:
    return f"{100 * share:.2f}%"


def _inputs(options: dict[str, Any]) -> Iterator[Path]:
    """The files that a command reads. Its outputs are checked against them before it works."""
    from emitter.data.sources import input_files

    return input_files(*map(options.get, ("model", "data", "test", "features")))


def _demo(**options: Any) -> Outcome:
    verdicts = emitter.demo(**options)
    lines = [f"{folder}: {_verdict(verdict, folder)}" for folder, verdict in verdicts.items()]
    return Outcome("\n".join(lines), passed=all(verdict.passed for verdict in verdicts.values()))


def _train(out: str, **options: Any) -> Outcome:
    from emitter.kernels import Forest

    check_output(out, MODEL, inputs=_inputs(options))
    options.setdefault("checkpoints", f"{out}.checkpoints")
    model = emitter.train(name=Path(out).stem, **options)
    if ranks.is_first():
        emitter.save(model, out)
    notes, (forest,) = model.notes, model.find(Forest)
    weakest, share = min(notes["validation_by_class"].items(), key=lambda item: item[1])
    return Outcome(
        f"wrote {out}: {_percent(notes['validation_accuracy'])} on {notes['validation_images']:,} "
        f"validation images with {len(forest.splits)} trees, and "
        f"{_percent(notes['linear_validation_accuracy'])} with its linear head (--head linear)\n"
        f"the weakest class is {weakest!r}, at {_percent(share)}",
        notes,
    )


def _admm(out: str, plot: str | None = None, **options: Any) -> Outcome:
    from emitter.training.admm import plot_format

    check_output(out, MODEL, inputs=_inputs(options))
    if plot:
        plot_format(plot, _inputs(options))
        if Path(plot).resolve() == Path(out).resolve():
            raise EmitterError(f"--out and --plot both name {out}")
    result = emitter.train_admm(name=Path(out).stem, **options)
    if ranks.is_first():
        emitter.save(result.model, out)
        if plot:
            result.plot(plot)
    text = f"wrote {out}: train {_percent(result.train_accuracy)}"
    if result.test_accuracy is not None:
        text += f", test {_percent(result.test_accuracy)}"
    return Outcome(f"{text}, {result.seconds:.1f} s", result.figures())


def _emitted(out: str, figures: Report) -> Outcome:
    from emitter.project.report import headline

    return Outcome(f"wrote {out}\n{headline(figures)}", figures)


def _emit(**options: Any) -> Outcome:
    return _emitted(options["out"], emitter.emit(**options))


def _emit_admm(**options: Any) -> Outcome:
    return _emitted(options["out"], emitter.emit_admm(**options))


def _emit_learner(**options: Any) -> Outcome:
    return _emitted(options["out"], emitter.emit_learner(**options))


def _verdict(verdict: Any, folder: str | Path) -> str:
    from emitter.project.folder import read_manifest

    text = f"{verdict.samples} samples, {verdict.mismatches} mismatches"
    if verdict.accuracy is not None:
        text += f", accuracy {_percent(verdict.accuracy)}"
        text += " on the samples that it learned from" * (
            read_manifest(folder)["kind"] == "learner"
        )
    return f"PASS: {text}" if verdict.passed else f"FAIL: {text}; {verdict.failure}"


def _verify(**options: Any) -> Outcome:
    verdict = emitter.verify(**options)
    return Outcome(_verdict(verdict, options["folder"]), asdict(verdict), verdict.passed)


def _predict(out: str, **options: Any) -> Outcome:
    from emitter.api import results
    from emitter.api.prediction import predict_with_model

    kind = check_output(out, NPY, CSV, TSV, inputs=_inputs(options))
    model, result = predict_with_model(**options)
    if kind is NPY:
        results.write_array(out, result)
    else:
        names = results.column_names(model.decoding, options.get("output", "label"), result)
        results.write_table(
            out, result, names, options["data"].images, "," if kind is CSV else "\t"
        )
    return Outcome(f"wrote {out}: {'×'.join(map(str, result.shape))} values")


def _report(**options: Any) -> Outcome:
    from emitter.project.report import table

    figures = emitter.report(**options)
    return Outcome(table(figures), figures)


def _lint(folder: str) -> Outcome:
    findings = emitter.lint(folder)
    text = "\n".join(map(str, findings)) or "no findings"
    return Outcome(text, {"findings": [asdict(finding) for finding in findings]}, not findings)


def _synth(**options: Any) -> Outcome:
    emitter.synth(**options)
    return _report(folder=options["folder"])


_COMMANDS: dict[str, Callable[..., Outcome]] = {
    "demo": _demo,
    "train": _train,
    "admm": _admm,
    "emit": _emit,
    "emit-admm": _emit_admm,
    "emit-learner": _emit_learner,
    "verify": _verify,
    "predict": _predict,
    "report": _report,
    "lint": _lint,
    "synth": _synth,
}


def run(command: str, json: bool = False, label: str | None = None, **options: Any) -> int:
    if label is not None and "data" not in options:
        raise EmitterError("--label names a column of --data, which was not given")
    for key in {"data", "test"} & set(options):
        from emitter.data.loading import load_data, load_training

        options[key] = (load_training if command == "train" else load_data)(options[key], label)
    with ranks.joined():
        outcome = _COMMANDS[command](**options)
    if ranks.is_first():
        print(jsonlib.dumps(outcome.figures) if json else outcome.text, flush=True)
    return 0 if outcome.passed else 1
