//! The sizes at which the planner compares plans.

use itertools::Itertools;

use crate::math::Linear;
use crate::optimiser::kernel::Kernel;
use crate::optimiser::obstacle::Obstacle;
use crate::symbolic::atoms::Atoms;

/// A size that its type or a test keeps below this is as good as a constant.
const SMALL: i128 = 16;

/// What a call might be like.
#[derive(Clone, Debug, PartialEq)]
pub struct Scenario {
    /// The most iterations of each loop, in the order in which they are written.
    pub trips: Vec<f64>,
    pub has_colliding_strides: bool,
    /// Whether the tests in the nest come out true.
    pub passes_tests: bool,
}

#[derive(Clone)]
pub struct Size {
    /// Loops of one class have the same length, but for a constant. A constant length has none.
    pub class: Option<usize>,
    pub most: f64,
    /// It has no class, and may yet be shorter than that.
    pub is_capped: bool,
    /// Its length changes with an outer counter.
    pub is_slanted: bool,
}

#[derive(Clone)]
pub struct Sizes {
    pub loops: Vec<Size>,
    pub classes: usize,
}

impl Sizes {
    pub fn new(kernel: &Kernel, atoms: &mut Atoms) -> Result<Self, Obstacle> {
        let (nest, mut classes, mut loops) = (&kernel.nest, Vec::<Linear>::new(), Vec::new());
        for own in &nest.loops {
            let trips = nest.trips(atoms, own.id).ok_or(Obstacle::NoBounds)?;
            let caps = own.bounds.iter().filter(|bound| bound.terms().len() == 1);
            let caps = caps.filter_map(|bound| {
                Some(bound.constant.checked_div(-bound.factor(own.counter))? + 1)
            });
            let most = caps.fold(atoms.range(&trips).hi, i128::min).max(1);
            let class = (trips.as_constant().is_none() && most >= SMALL).then(|| {
                let terms = trips.only(|_, _| true);
                classes
                    .iter()
                    .position(|own| *own == terms)
                    .unwrap_or_else(|| (classes.push(terms), classes.len() - 1).1)
            });
            let mut outer = nest.path(own.id).into_iter().dropping_back(1);
            let is_slanted = outer
                .any(|id| own.bounds.iter().any(|bound| bound.factor(nest[id].counter).abs() == 1));
            loops.push(Size {
                class,
                most: most as f64,
                is_capped: class.is_none() && trips.as_constant().is_none(),
                is_slanted,
            });
        }
        Ok(Self { loops, classes: classes.len() })
    }

    /// With a length for each class.
    pub fn scenario(&self, lengths: &[f64]) -> Scenario {
        let trips = |own: &Size| own.class.map_or(own.most, |class| lengths[class].min(own.most));
        Scenario {
            trips: self.loops.iter().map(trips).collect(),
            has_colliding_strides: false,
            passes_tests: true,
        }
    }
}
