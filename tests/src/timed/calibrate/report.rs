//! Says how well weights predict the timings.

use rust_pass::optimiser::planner::Weights;

use super::samples::{Sample, Samples, Subject};
use crate::timed::slowdowns::SLOWER;

/// A plan with a smaller share of the original's time looks sure to pay.
const PAYS: f64 = 0.85;

/// Absent where a wrong estimate would do no harm.
type Badness = fn(&Sample) -> Option<f64>;

/// The median and the 90th percentile, as factors.
fn percentiles(logarithms: impl Iterator<Item = f64>) -> String {
    let mut factors = Vec::from_iter(logarithms.map(|error| error.abs().exp()));
    factors.sort_by(f64::total_cmp);
    let at = |percent: usize| factors.get(factors.len() * percent / 100).unwrap_or(&f64::NAN);
    format!("{:6.2} {:5.2}", at(50), at(90))
}

fn row(subjects: &[Subject], weights: &Weights) -> String {
    let samples = Vec::from_iter(subjects.iter().flat_map(|own| own.samples(weights)));
    let paying = Vec::from_iter(samples.iter().filter(|own| own.estimated.share() < PAYS));
    let [slower, much_slower] = [1.0, SLOWER].map(|limit| {
        let losing = paying.iter().filter(|own| own.measured.share() > limit);
        100.0 * losing.count() as f64 / paying.len().max(1) as f64
    });
    let cycles = |of: usize| percentiles(samples.iter().map(|own| own.errors_in_cycles()[of]));
    format!(
        "{:7} {:7}  {}  {}  {}  {:7} {slower:6.1}% {much_slower:7.1}%",
        subjects.len(),
        samples.len(),
        percentiles(samples.iter().map(Sample::error)),
        cycles(0),
        cycles(1),
        paying.len()
    )
}

/// With the present weights and with the fitted ones.
pub fn errors(samples: &Samples, fitted: &Weights) -> String {
    let mut text = format!(
        "How many times the estimates are off, and how many plans under {PAYS} of the time lose:\n\n\
         {:34}         share      original          plan\n\
         {:18} kernels timings  median  90th  median  90th  median  90th   to pay  slower over {SLOWER}\n",
        "", ""
    );
    for (group, subjects) in [("fitted", &samples.fitted), ("held out", &samples.held_out)] {
        for (when, weights) in [("before", &Weights::default()), ("after", fitted)] {
            text += &format!("{:18} {}\n", format!("{group}, {when}"), row(subjects, weights));
        }
    }
    text
}

/// For each kind of mistake, the worst sample of each of the worst kernels.
pub fn worst(samples: &Samples, weights: &Weights, count: usize) -> String {
    let kinds: [(_, Badness); 2] = [
        ("look better than they are", |own| (own.estimated.share() < PAYS).then(|| own.error())),
        ("are better than they look", |own| (own.measured.share() < PAYS).then(|| -own.error())),
    ];
    let mut text = String::new();
    for (title, badness) in kinds {
        let each = samples.fitted.iter().chain(&samples.held_out).filter_map(|subject| {
            let rated = subject.samples(weights).filter_map(|own| Some((badness(&own)?, own)));
            rated.max_by(|a, b| a.0.total_cmp(&b.0))
        });
        let mut each = Vec::from_iter(each.filter(|own| own.0 > 0.0));
        each.sort_by(|a, b| b.0.total_cmp(&a.0));
        text += &format!("Plans that {title}, with the fitted weights:\n\n");
        for (_, Sample { case, plan, measured, estimated }) in each.into_iter().take(count) {
            let [measured, estimated] = [measured, estimated]
                .map(|own| format!("{:.2} = {:.0} / {:.0}", own.share(), own.plan, own.original));
            text += &format!("{case}\n  {plan}\n  measured {measured}, estimated {estimated}\n");
        }
        text += "\n";
    }
    text
}

pub fn weights(mut fitted: Weights) -> String {
    let mut present = Weights::default();
    let each = present.each().into_iter().zip(fitted.each());
    each.map(|((name, old), (_, new))| format!("{name:>18} {old:7} -> {new}\n")).collect()
}
