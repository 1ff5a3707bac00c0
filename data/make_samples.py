"""Write the samples that the tutorials use. Run it from anywhere: python data/make_samples.py

dijets.root: each event has two jets and some missing momentum, in GeV. In signal the jets come from
a resonance at 125 GeV that recoils against something unseen; in background their mass falls
smoothly.

jets.root: single b, c and light jets. A heavy hadron flies before it decays, and may give a lepton
and a neutrino, which takes some of the jet's momentum unseen. Beyond |eta| = 1.3 the detector is
poorer: flight distances come out too long, and the vertex mass says nothing.
"""

from pathlib import Path

import numpy as np
import uproot

EVENTS = 8000
JETS = 5000
# The mean vertex mass in GeV, flight and number of tracks, and the chance of a lepton.
FLAVOURS = {"b": (2.4, 2.0, 5.0, 0.4), "c": (1.4, 1.2, 3.2, 0.2), "light": (0.8, 0.0, 2.2, 0.03)}


def events(rng: np.random.Generator, is_signal: bool) -> dict[str, np.ndarray]:
    if is_signal:
        mass = rng.normal(125, 18, EVENTS)
        met = rng.gamma(3.0, 22, EVENTS)
        delta_eta, btag = rng.normal(0, 0.9, EVENTS), rng.beta(2.0, 1.2, EVENTS)
    else:
        mass = 40 + rng.gamma(2.0, 55, EVENTS)
        met = rng.gamma(2.2, 20, EVENTS)
        delta_eta, btag = rng.normal(0, 1.5, EVENTS), rng.beta(1.3, 1.5, EVENTS)
    delta_phi = np.pi - np.abs(rng.normal(0, met / 90)).clip(0, 2.8)
    # For massless jets, m^2 = 2 pt1 pt2 (cosh(delta eta) - cos(delta phi)).
    mean_pt = mass / np.sqrt(2 * (np.cosh(delta_eta) - np.cos(delta_phi)))
    imbalance, centre = np.exp(np.abs(rng.normal(0, 0.25, EVENTS))), rng.normal(0, 1, EVENTS)
    columns = {
        "mjj": mass,
        "met": met,
        "btag": btag,
        "pt1": mean_pt * imbalance,
        "pt2": mean_pt / imbalance,
        "eta1": centre + delta_eta / 2,
        "eta2": centre - delta_eta / 2,
        "weight": np.ones(EVENTS) if is_signal else rng.lognormal(0, 0.3, EVENTS),
    }
    first = 2**40 + is_signal * EVENTS
    numbers = {"event": np.arange(first, first + EVENTS)}
    return {name: column.astype(np.float32) for name, column in columns.items()} | numbers


def jets(rng: np.random.Generator, flavour: str) -> dict[str, np.ndarray]:
    mass, flight, tracks, chance = FLAVOURS[flavour]
    true_pt, eta = 25 + rng.gamma(2.0, 35, JETS), rng.uniform(-2.5, 2.5, JETS)
    forward = abs(eta) > 1.3
    lepton = rng.beta(2, 8, JETS) * (rng.random(JETS) < chance)
    neutrino = (lepton * rng.lognormal(0, 0.2, JETS)).clip(max=0.6)
    noise = rng.normal(0, np.hypot(0.35 / np.sqrt(true_pt), 0.03))
    columns = {
        "pt": true_pt * (1 - neutrino) * (0.97 - 0.03 * eta**2) * np.exp(noise),
        "eta": eta,
        "lepton": lepton,
        "mass": rng.gamma(4, np.where(forward, 1.5, mass) / 4),
        "flight": rng.normal(flight + 2.5 * forward, 0.9),
        "tracks": rng.poisson(tracks, JETS),
        "true_pt": true_pt,
    }
    return {name: column.astype(np.float32) for name, column in columns.items()}


if __name__ == "__main__":
    rng = np.random.default_rng(2027)
    with uproot.recreate(Path(__file__).with_name("dijets.root")) as file:
        file.mktree("signal", events(rng, is_signal=True))
        file.mktree("background", events(rng, is_signal=False))
    with uproot.recreate(Path(__file__).with_name("jets.root")) as file:
        for flavour in FLAVOURS:
            file.mktree(flavour, jets(rng, flavour))
