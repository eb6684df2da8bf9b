//! After all of -O3, a verdict must still be true of the source loop. The truth is enumerated.

use std::fmt::Write;

use anyhow::Result;
use myanalysis_tests::toolchain::{Toolchain, messages};
use regex::Regex;

const LOOPS: u64 = 250;
/// Stands for any symbolic bound: past it, these subscripts show nothing new.
const ANY_BOUND: i64 = 400;

/// `(scale * i + offset) / divisor`.
struct Subscript {
    scale: i64,
    offset: i64,
    divisor: i64,
}

impl Subscript {
    fn random(random: &mut fastrand::Rng, scale: i64) -> Self {
        let offset = [0, 0, 1, 2, 3, 4, 5, 8, 16, 32, 64, 100][random.usize(..12)];
        Self { scale, offset, divisor: if random.u8(..16) == 0 { 2 } else { 1 } }
    }

    fn at(&self, i: i64) -> i64 {
        (self.scale * i + self.offset) / self.divisor
    }

    fn text(&self) -> String {
        format!("a[({} * i + {}) / {}]", self.scale, self.offset, self.divisor)
    }
}

struct Loop {
    store: Subscript,
    loads: Vec<Subscript>,
    bound: Option<i64>,
    descends: bool,
    element: &'static str,
    counter: &'static str,
}

impl Loop {
    fn random(seed: u64) -> Self {
        let random = &mut fastrand::Rng::with_seed(seed);
        let scale = [1, 1, 1, 2, 3][random.usize(..5)];
        Self {
            store: Subscript::random(random, scale),
            loads: (0..random.usize(..3)).map(|_| Subscript::random(random, scale)).collect(),
            bound: random.bool().then(|| [33, 64, 67, 103, 128, 259][random.usize(..6)]),
            descends: random.u8(..4) == 0,
            element: ["char", "short", "unsigned", "float", "double"][random.usize(..5)],
            counter: ["int", "long"][random.usize(..2)],
        }
    }

    /// One line. Each load is weighted, so that the optimiser can drop none.
    fn text(&self, index: usize) -> String {
        let Self { element, counter, .. } = self;
        let bound = self.bound.map_or("n".into(), |bound| bound.to_string());
        let header = if self.descends {
            format!("i = {bound} - 1; i >= 0; i--")
        } else {
            format!("i = 0; i < {bound}; i++")
        };
        let loads = self
            .loads
            .iter()
            .zip([3, 5])
            .map(|(load, weight)| format!(" + {weight} * {}", load.text()));
        format!(
            "void f{index}({element} *restrict a, {element} *restrict b, int n) {{ for ({counter} {header}) {} = b[i]{}; }}",
            self.store.text(),
            loads.collect::<String>()
        )
    }

    /// Whether the store and some access meet this many iterations apart.
    fn carries_at(&self, distance: i64) -> bool {
        let (store, accesses) = (&self.store, || self.loads.iter().chain([&self.store]));
        (0..self.bound.unwrap_or(ANY_BOUND) - distance).any(|i| {
            accesses().any(|other| {
                store.at(i) == other.at(i + distance) || other.at(i) == store.at(i + distance)
            })
        })
    }
}

fn check(flags: &[&str], first_seed: u64) -> Result<()> {
    let loops: Vec<_> = (first_seed..first_seed + LOOPS).map(Loop::random).collect();
    let file = tempfile::Builder::new().suffix(".c").tempfile()?;
    std::fs::write(
        &file,
        loops.iter().enumerate().map(|(index, own)| own.text(index) + "\n").collect::<String>(),
    )?;
    let llvm = Toolchain::from_env()?;
    let optimised = tempfile::NamedTempFile::new()?;
    let mut clang = llvm.listening_clang();
    clang.args(["-O3", "--target=x86_64-linux-gnu", "-c", "-emit-llvm"]).args(flags);
    judge(&loops, &messages(clang.arg(file.path()).arg("-o").arg(optimised.path()))?, flags)?;
    // In opt, the pass has not seen the loops before they were vectorised.
    judge(&loops, &messages(llvm.opt("myAnalysis").arg(optimised.path()))?, flags)
}

fn judge(loops: &[Loop], text: &str, flags: &[&str]) -> Result<()> {
    let remark = Regex::new(
        r"(?m)\.c:(\d+):\d+: (?:remark|loop in '\w+'): (\w+)(?:.*distance (\d+)(.*))?.*$",
    )?;
    let (mut wrong, mut decided, mut seen) = (String::new(), 0, Vec::new());
    for found in remark.captures_iter(text) {
        let index = found[1].parse::<usize>()? - 1;
        let own = &loops[index];
        let carries = (1..ANY_BOUND).any(|distance| own.carries_at(distance));
        let is_right = match &found[2] {
            "parallel" => !carries,
            "carried" if found[4].contains("optimised loop") => carries,
            "carried" => own.carries_at(found[3].parse()?),
            _ => true,
        };
        if !is_right || seen.contains(&index) {
            writeln!(wrong, "{}\n{}", own.text(index), &found[0])?;
        }
        seen.push(index);
        decided += u64::from(&found[2] != "unknown");
    }
    assert!(wrong.is_empty(), "wrong or repeated verdicts with {flags:?}:\n{wrong}");
    assert!(
        decided * 100 >= seen.len() as u64 * 85,
        "only {decided} of {} were decided",
        seen.len()
    );
    assert!(decided > LOOPS / 3, "unrolling left only {decided} loops to decide");
    Ok(())
}

#[test]
fn for_plain_x86_64() -> Result<()> {
    check(&["-g"], 0)
}

#[test]
fn for_avx2_with_line_tables_only() -> Result<()> {
    check(&["-gline-tables-only", "-march=haswell"], 1000)
}

#[test]
fn for_avx512() -> Result<()> {
    check(&["-g", "-march=skylake-avx512", "-mprefer-vector-width=512", "-ffast-math"], 2000)
}
