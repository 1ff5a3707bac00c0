"""The calls of a Factory that return what it has found."""

from pytmva.errors import PytmvaError, noting_warnings
from pytmva.evaluation.tasks import AnyEvaluation
from pytmva.numerics.roc import RocCurve
from pytmva.plots.report import Report
from pytmva.plots.reports import Results
from pytmva.selection.comparing import Comparison, compare
from pytmva.tmva.booked_method import BookedMethod
from pytmva.tmva.dataloader import DataLoader
from pytmva.tmva.factory_options import FactoryOptions
from pytmva.tmva.roc_canvas import RocCanvas
from pytmva.tmva.study import NOTHING_TRAINED, Study
from pytmva.tmva.types import Types


class FactoryResults:
    """Where a call takes a loader, it also takes its name, or nothing if there is only one."""

    def __init__(self, job: str, options: FactoryOptions) -> None:
        self._job, self._options = job, options
        self._studies: dict[str, Study] = {}

    def GetMethod(self, loader: DataLoader | str, title: str | None = None) -> BookedMethod:
        methods = self._study(None if title is None else loader).methods
        wanted = str(loader if title is None else title)
        if wanted not in methods:
            raise PytmvaError(
                f"No method has the title {wanted!r}; booked are {', '.join(methods)}."
            )
        return methods[wanted]

    def GetROCIntegral(
        self,
        loader: DataLoader | str,
        title: str | None = None,
        iClass: int | str = 0,
        type: int = Types.kTesting,
    ) -> float:
        """In a multiclass job it is that of one class, by number or name, against the rest."""
        return self.GetMethod(loader, title).against_rest(iClass, type).roc_area

    def GetROCCurve(
        self,
        loader: DataLoader | str,
        title: str | None = None,
        setTitles: bool = True,
        iClass: int | str = 0,
        type: int = Types.kTesting,
    ) -> RocCurve | RocCanvas:
        """Return a method's curve; or, given only a loader, those of all its methods by title.

        A curve is data and has no titles: `setTitles` only keeps TMVA's order of the arguments.
        """
        if title is None and (isinstance(loader, DataLoader) or str(loader) in self._studies):
            methods = self._study(loader).trained
            return RocCanvas({m.title: m.against_rest(iClass, type).roc for m in methods})
        return self.GetMethod(loader, title).against_rest(iClass, type).roc

    def results(self, loader: DataLoader | str | None = None) -> Results:
        """Return the figures of each trained method by title, best test `merit` first."""
        return Results.best_first({m.title: m.evaluation for m in self._study(loader).trained})

    def report(self, loader: DataLoader | str | None = None) -> Report:
        """Return all that the HTML report holds, and more, as data."""
        study = self._study(loader)
        if not study.trained:
            raise PytmvaError(NOTHING_TRAINED)
        with noting_warnings(study.warned):
            results = self.results(loader)
        return self._report(study, results)

    def comparison(self, loader: DataLoader | str | None = None) -> Comparison:
        """Return the differences of the trained methods' test figures, with paired errors."""
        return compare(*self._study(loader).trained)

    def ranking(self, loader: DataLoader | str | None = None) -> dict[str, float]:
        """Return by label each variable's separation, or its information on the targets."""
        trainer = self._study(loader).trainer
        return trainer.ranking.by_label(trainer.dataset.data.variables)

    def _report(self, study: Study, results: dict[str, AnyEvaluation]) -> Report:
        methods = {t: study.reviewed(study.methods[t]) for t in Results.best_first(results)}
        return study.report(self._job, methods, self._options, study.sections(methods))

    def _study(self, loader: DataLoader | str | None) -> Study:
        """Find a loader's study. With no loader given, there must be only one."""
        if loader is None and len(self._studies) == 1:
            return next(iter(self._studies.values()))
        name = loader.GetName() if isinstance(loader, DataLoader) else str(loader)
        if loader is None or name not in self._studies:
            problem = "Name the loader" if loader is None else f"Nothing is booked on {name!r}"
            raise PytmvaError(f"{problem}; the loaders with methods are {list(self._studies)}.")
        return self._studies[name]
