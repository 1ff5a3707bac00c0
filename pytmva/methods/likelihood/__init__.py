"""The projective likelihood, or naive Bayes."""

from dataclasses import replace

import numpy as np

from pytmva import log
from pytmva.data.sample import TrainingData
from pytmva.methods.base import Fit, Method, report_idle
from pytmva.methods.likelihood.estimates import Column, even_histograms, smoothed_quantiles
from pytmva.methods.likelihood.options import LikelihoodOptions
from pytmva.methods.shuffling import rank_by_shuffling
from pytmva.predictors.marginals import Marginals
from pytmva.transforms.chain import Chain
from pytmva.transforms.fitting import fit_chain

_SMOOTHING = 5
_PROBES = 100  # events, to see whether the classes transform a variable differently


def fit(data: TrainingData, options: LikelihoodOptions) -> Fit:
    count, sample = len(data.variables), data.training
    chains, views = [], []
    for number in data.signal_class, 1 - data.signal_class:
        chain = fit_chain(options.transformations, data, data.class_names[number]) or Chain(count)
        own = sample[(sample.classes == number) & (sample.weights != 0)]
        chains.append(chain)
        views.append([Column(values, own.weights) for values in chain.apply(own.values).T])

    probes = [chain.apply(sample.values[:_PROBES]) for chain in chains]
    marginals, used = [], dict[str, bool]()
    with log.progress("Estimating densities", count) as advance:
        for j, columns in enumerate(zip(views[0], views[1], strict=True)):
            variable = data.variables[j]
            asked = options.within(j, "Sig"), options.within(j, "Bkg")
            given = [item for own in asked for item in own.given.items()]
            for name, has_effect in given:
                used[name] = used.get(name, False) or has_effect
            spikes = np.union1d(*(column.spikes() for column in columns))
            discrete = len(spikes) > 0 or (variable.is_integer and not chains[0].steps)
            if given and discrete:
                log.info(
                    f"Many events share a value of {variable.label}, which even bins would blur, "
                    "so it gets quantile bins whatever PDFInterpol says."
                )
            # Shared quantile bins are made for the ratio of the two densities at one point.
            is_apart = not np.array_equal(probes[0][:, j], probes[1][:, j])
            if is_apart and not given:
                asked = (replace(asked[0], smoothing=_SMOOTHING),) * 2
            marginals.append(
                even_histograms(columns, asked)
                if (given or is_apart) and not discrete
                else smoothed_quantiles(columns, spikes)
            )
            advance(1)
    report_idle(name for name, has_effect in used.items() if not has_effect)

    if options.given:
        options = replace(options, interpolation=options.interpolation or "Spline2")

    predictor = Marginals(count, (chains[0], chains[1]), tuple(marginals), options.logit)
    bins = sum(len(marginal.heights) for pair in marginals for marginal in pair)
    return Fit(predictor, options, rank_by_shuffling(predictor, data), parameters=bins)


LIKELIHOOD = Method(LikelihoodOptions, fit, robust=True, mixes_within="each")
