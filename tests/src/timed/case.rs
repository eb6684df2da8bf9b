//! The sizes and strides at which a kernel is called.

use std::fmt;

use fastrand::Rng;

use super::generate::weighted;
use super::kernel::{Array, Contents, Kernel, Layout, work};

/// Some times the last level of a cache.
const MOST_BYTES: f64 = 140e6;

#[derive(Clone, Copy, PartialEq)]
enum Shape {
    /// The sizes are within a few times of each other.
    Even,
    PowersOfTwo,
    /// Some are only a few.
    Skinny,
}

/// For each case of a kernel, the range of the logarithm of its work.
const CASES: [(Shape, f64, f64); 10] = [
    (Shape::Even, 0.5, 3.0),
    (Shape::Even, 3.0, 4.5),
    (Shape::Even, 4.0, 5.5),
    (Shape::Even, 5.5, 6.8),
    (Shape::Even, 6.5, 7.6),
    (Shape::PowersOfTwo, 3.5, 6.0),
    (Shape::PowersOfTwo, 6.0, 7.3),
    (Shape::Skinny, 2.5, 5.0),
    (Shape::Skinny, 4.0, 6.0),
    (Shape::Skinny, 5.5, 7.3),
];

#[derive(Clone, Copy)]
enum Padding {
    Elements(i64),
    ToPowerOfTwo,
}

#[derive(Clone)]
pub struct Case<'a> {
    pub kernel: &'a Kernel,
    /// Its place among the cases of its kernel.
    pub number: usize,
    pub sizes: Vec<i64>,
    /// That of all stepped vectors.
    pub step: i64,
    padding: Padding,
    /// The share of a sparse array that is not zero.
    pub density: f64,
    /// For each array, where it starts in its page.
    pub offsets: Vec<u32>,
}

pub fn all(kernel: &Kernel) -> Vec<Case<'_>> {
    let random = &mut Rng::with_seed(!kernel.seed).fork();
    (0..CASES.len()).map(|number| Case::new(kernel, number, random)).collect()
}

impl<'a> Case<'a> {
    fn new(kernel: &'a Kernel, number: usize, random: &mut Rng) -> Self {
        let (shape, least, most) = CASES[number];
        let paddings = [
            (4, Padding::Elements(0)),
            (2, Padding::Elements(random.i64(1..40))),
            (1, Padding::ToPowerOfTwo),
        ];
        // Large blocks from malloc all start at 16.
        let (spread, is_malloc) = (weighted(random, &[(1, 16), (1, 64)]), random.u32(..4) == 0);
        let offset = |_| if is_malloc { 16 } else { random.u32(..4096 / spread) * spread };
        let offsets = kernel.arrays.iter().map(offset).collect();
        let mut case = Self {
            kernel,
            number,
            sizes: vec![1; kernel.sizes],
            step: weighted(random, &[(12, 1), (2, 2), (1, 3), (1, 16), (1, 100)]),
            padding: weighted(random, &paddings),
            density: weighted(random, &[(3, 0.002), (2, 0.03), (1, 0.5), (2, 1.0)]),
            offsets,
        };
        let wanted = 10f64.powf(least + (most - least) * random.f64());
        case.grow(shape, wanted, random);
        case
    }

    /// Scales the sizes up until there is the wanted work, or no more room.
    fn grow(&mut self, shape: Shape, wanted: f64, random: &mut Rng) {
        let (count, spread) =
            (self.sizes.len(), weighted(random, &[(1, 1.0), (2, 3.0), (1, 30.0)]));
        let shares = Vec::from_iter((0..count).map(|_| f64::powf(spread, -random.f64())));
        let (long, short) = (random.usize(..count), random.usize(1..count.max(2)));
        let fixed = Vec::from_iter((0..count).map(|at| {
            let is_short = at != long && (at == (long + short) % count || random.u32(..3) == 0);
            let most = weighted(random, &[(2, 4), (2, 16), (1, 40)]);
            (shape == Shape::Skinny && is_short).then(|| random.i64(1..=most))
        }));
        let mut scale = 1.0 + random.f64();
        while work(&self.kernel.body, &self.sizes) < wanted {
            let before = self.sizes.clone();
            scale *= 1.03;
            for (at, size) in self.sizes.iter_mut().enumerate() {
                let free = (scale * shares[at]).ceil() as i64;
                let rounded = if shape == Shape::PowersOfTwo { 1 << free.ilog2() } else { free };
                *size = fixed[at].unwrap_or(rounded);
            }
            if self.bytes() > MOST_BYTES {
                self.sizes = before;
                break;
            }
        }
    }

    /// With its padding.
    fn lengths(&self, array: &Array) -> Vec<i64> {
        let mut lengths = Vec::from_iter(array.lengths.iter().map(|own| own.at(&self.sizes)));
        match (array.layout, self.padding, &mut lengths[..]) {
            (Layout::Pitched, Padding::Elements(more), [.., row]) => *row += more,
            (Layout::Pitched, Padding::ToPowerOfTwo, [.., row]) => {
                *row = (*row as u64).next_power_of_two() as i64;
            }
            (Layout::Stepped, ..) => lengths.push(self.step),
            _ => {}
        }
        lengths
    }

    /// The distance between rows, or between the elements of a stepped vector.
    pub fn stride(&self, array: &Array) -> i64 {
        self.lengths(array).last().copied().unwrap_or(1)
    }

    /// A complex element counts twice.
    pub fn numbers(&self, array: &Array) -> i64 {
        self.lengths(array).iter().product::<i64>() * array.parts()
    }

    fn bytes(&self) -> f64 {
        self.kernel.arrays.iter().map(|own| (self.numbers(own) * own.element.bytes()) as f64).sum()
    }

    /// The values of [`Kernel::integers`].
    pub fn integers(&self) -> impl Iterator<Item = i64> {
        let strided = self.kernel.arrays.iter().filter(|array| array.stride().is_some());
        self.sizes.iter().copied().chain(strided.map(|array| self.stride(array)))
    }

    /// The distances in bytes between rows and planes, but for those that are constants.
    pub fn row_bytes(&self) -> impl Iterator<Item = i64> {
        self.kernel.arrays.iter().flat_map(|array| {
            let (lengths, bytes) = (self.lengths(array), array.element.bytes() * array.parts());
            let is_open = |&at: &usize| array.lengths[at..].iter().any(|own| !own.is_constant());
            let inner = (1..array.lengths.len()).filter(is_open);
            inner.map(move |at| lengths[at..].iter().product::<i64>() * bytes)
        })
    }

    pub fn has_tests(&self) -> bool {
        self.kernel.arrays.iter().any(|array| array.contents == Contents::Sparse)
    }
}

impl fmt::Display for Case<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "seed {} case {} ({}):", self.kernel.seed, self.number, self.kernel.family)?;
        for (name, value) in self.kernel.integers().zip(self.integers()) {
            write!(out, " {name}={value}")?;
        }
        if self.has_tests() {
            write!(out, ", {}% of tests pass", self.density * 100.0)?;
        }
        write!(out, ", {:.0} kB", self.bytes() / 1e3)
    }
}
