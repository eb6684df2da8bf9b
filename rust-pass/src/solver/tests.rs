//! The solver against enumeration, and on systems written as text.

use itertools::Itertools;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::Problem;
use crate::budget::Budget;
use crate::math::{Formula, Interval, Linear, Var};

const STEPS: u64 = 10_000_000;

/// Reads `3 x + -2 y + 1`, with variables numbered by their place in `names`.
fn expression(text: &str, names: &[char]) -> Linear {
    let term = |text: &str| match text.split_whitespace().collect_vec()[..] {
        [constant] => Linear::from(constant.parse::<i128>().unwrap()),
        [factor, name] => {
            let var = names.iter().position(|&known| name.starts_with(known)).unwrap();
            Linear::term(Var::new(var), factor.parse().unwrap())
        }
        _ => panic!("not a term: {text}"),
    };
    text.split('+').fold(Linear::default(), |sum, text| &sum + &term(text))
}

/// Solves a system under every order of its variables, and checks each point.
fn has_point(system: &str) -> bool {
    let names = system.chars().filter(char::is_ascii_alphabetic).unique().collect_vec();
    let mut answers = names.iter().copied().permutations(names.len()).map(|names| {
        let formula = Formula::all(system.split(',').map(|text| {
            let difference = |(left, right)| &expression(right, &names) - &expression(left, &names);
            match text.split_once("<=") {
                Some(sides) => Formula::non_negative(difference(sides)),
                None => Formula::zero(difference(text.split_once('=').unwrap())),
            }
        }));
        let mut problem = Problem::default();
        names.iter().for_each(|_| _ = problem.variable(Interval::ALL));
        let point = problem.solve_with(formula.clone(), &mut Budget::new(STEPS)).unwrap();
        point.inspect(|point| assert!(formula.holds_at(point))).is_some()
    });
    answers.all_equal_value().expect("the order of variables changed the answer")
}

#[test]
fn rational_points_are_not_enough() {
    assert!(!has_point("1 y + 1 <= 3 x, 3 x <= 1 y + 2, 1 y = 3 z"));
    let slab = "27 <= 11 x + 13 y, 11 x + 13 y <= 45, -10 <= 7 x + -9 y";
    assert!(!has_point(&format!("{slab}, 7 x + -9 y <= 4")));
    assert!(has_point(&format!("{slab}, 7 x + -9 y <= 5")));
}

#[test]
fn equalities_without_a_unit_factor() {
    assert!(has_point("6 x + 10 y + 15 z = 1"));
    assert!(!has_point("6 x + 10 y = 3 z, 1 z = 2 w + 1"));
}

#[test]
fn numbers_past_64_bits() {
    let wraps = "4611686018427387905 i = 18446744073709551616 q + 4, 0 <= 1 i";
    assert!(has_point(&format!("{wraps}, 1 i <= 11")));
    assert!(!has_point(&format!("{wraps}, 1 i <= 3")));
}

fn random_expression(random: &mut ChaCha8Rng, vars: usize, size: i128) -> Linear {
    let mut sum = Linear::from(random.random_range(-3 * size..=3 * size));
    for var in 0..vars {
        if random.random_bool(0.7) {
            sum.add_term(Var::new(var), random.random_range(-size..=size));
        }
    }
    sum
}

fn random_formula(random: &mut ChaCha8Rng, vars: usize, size: i128) -> Formula {
    let e = random_expression(random, vars, size);
    match random.random_range(0..10) {
        0 => Formula::zero(e),
        1 => Formula::zero(e).negated(),
        2 => Formula::any([Formula::zero(e), random_formula(random, vars, size)]),
        3 | 4 => Formula::within(&e, Interval::new(0, random.random_range(0..2 * size))),
        _ => Formula::non_negative(e),
    }
}

#[test]
fn agrees_with_enumeration() {
    let mut with_points = 0;
    let cases = 6000;
    for seed in 0..cases {
        let random = &mut ChaCha8Rng::seed_from_u64(seed);
        let free = random.random_range(1..=4);
        let size = [2, 5, 13, 1 << 33][random.random_range(0..4)];
        let mut problem = Problem::default();
        (0..free).for_each(|_| _ = problem.variable(Interval::new(-4, 4)));
        let factors =
            (seed % 3 == 0).then(|| [1, 2].map(|size| random_expression(random, free, size)));
        if let Some([stride, count]) = factors.clone() {
            problem.product(stride, count);
        }
        let vars = free + usize::from(factors.is_some());
        let parts = random.random_range(1..=5);
        let formula = Formula::all((0..parts).map(|_| random_formula(random, vars, size)));

        let satisfies = |point: &[i128]| {
            let product = factors.iter().flatten().map(|e| e.value_at(point).unwrap()).product();
            point.iter().all(|value| value.abs() <= 4)
                && formula.holds_at(&[point, &[product]].concat())
        };
        let truth = (0..free).map(|_| -4..=4).multi_cartesian_product().any(|p| satisfies(&p));
        let point = problem.solve_with(formula.clone(), &mut Budget::new(STEPS));
        let point = point.unwrap_or_else(|why| panic!("seed {seed}: {why:?} on {formula:?}"));
        assert_eq!(point.is_some(), truth, "seed {seed}: {formula:?}");
        assert!(point.is_none_or(|point| satisfies(&point[..free])), "seed {seed}");
        with_points += u64::from(truth);
    }
    assert!((cases / 4..cases * 3 / 4).contains(&with_points), "{with_points} had points");
}
