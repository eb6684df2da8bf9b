//! Finds weights by coordinate search on their logarithms. The model has kinks and no gradient.

use rust_pass::optimiser::planner::Weights;

use super::samples::Subject;

/// An error much beyond this logarithm is a gap in the model, which no weight should bend to.
const USUAL_ERROR: f64 = 0.25;
/// The planner decides by shares. Cycles matter only beside the cost of a call.
const IMPORTANCE_OF_CYCLES: f64 = 0.15;
/// What it costs to move a weight e times, in the loss of as many samples. A weight that few
/// samples depend on then stays where it is.
const STIFFNESS: f64 = 40.0;
const FIRST_STEP: f64 = 0.4;
const LAST_STEP: f64 = 0.03;
const MOST_SWEEPS: usize = 40;

/// Cauchy's loss.
fn robust(error: f64) -> f64 {
    (error / USUAL_ERROR).powi(2).ln_1p()
}

/// The present weights times the exponentials of `moves`, to three digits.
fn moved(moves: &[f64]) -> Weights {
    let mut weights = Weights::default();
    for ((_, weight), by) in weights.each().into_iter().zip(moves) {
        *weight = format!("{:.2e}", *weight * by.exp()).parse().expect("it is a number");
    }
    weights
}

fn loss(subjects: &[Subject], moves: &[f64]) -> f64 {
    let weights = moved(moves);
    let each = subjects.iter().flat_map(|own| own.samples(&weights)).map(|sample| {
        let [original, plan] = sample.errors_in_cycles().map(robust);
        robust(sample.error()) + IMPORTANCE_OF_CYCLES * (original + plan)
    });
    each.sum::<f64>() + STIFFNESS * moves.iter().map(|by| by * by).sum::<f64>()
}

/// Each coordinate has its own step, which shrinks when it helps in neither direction.
fn minimise(dimensions: usize, loss: impl Fn(&[f64]) -> f64) -> Vec<f64> {
    let (mut best, mut steps) = (vec![0.0; dimensions], vec![FIRST_STEP; dimensions]);
    let mut least = loss(&best);
    for _ in 0..MOST_SWEEPS {
        for (at, step) in steps.iter_mut().enumerate().filter(|own| own.1.abs() >= LAST_STEP) {
            let better = [*step, -*step].into_iter().find_map(|step| {
                let mut point = best.clone();
                point[at] += step;
                Some((loss(&point), point, step)).filter(|own| own.0 < least)
            });
            match better {
                Some(better) => (least, best, *step) = better,
                None => *step /= 2.0,
            }
        }
    }
    best
}

pub fn fit(subjects: &[Subject]) -> Weights {
    moved(&minimise(Weights::default().each().len(), |moves| loss(subjects, moves)))
}

#[test]
fn the_search_crosses_kinks_and_ignores_an_outlier() {
    let along = |x: f64| [0.9, 1.0, 1.1, 30.0].iter().map(|own| robust(x - own)).sum::<f64>();
    let found = minimise(2, |point| along(point[0]) + (point[1] + 0.5).abs());
    assert!((found[0] - 1.0).abs() < 0.05 && (found[1] + 0.5).abs() < 0.05, "{found:?}");
}
