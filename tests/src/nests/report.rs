//! Counts judgements, and shows them.

use std::collections::BTreeMap;
use std::fmt;

use clap::ValueEnum;

use super::case::Class;
use super::compare::{Judgement, Verdict};
use super::forms::Form;
use super::generate::Family;
use crate::da_text::Answer;

#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    pub pairs: usize,
    /// The pairs that truly meet.
    pub dependent: usize,
    pub exact: usize,
    pub inexact: usize,
    pub unsound: usize,
}

impl Tally {
    fn add(&mut self, judgement: &Judgement) {
        self.pairs += 1;
        self.dependent += usize::from(judgement.truth != Answer::None);
        match judgement.verdict {
            Verdict::Exact => self.exact += 1,
            Verdict::Inexact => self.inexact += 1,
            Verdict::Unsound => self.unsound += 1,
        }
    }

    pub fn percent_exact(&self) -> f64 {
        100.0 * self.exact as f64 / self.pairs as f64
    }
}

#[derive(Debug, Default)]
pub struct Report {
    pub total: Tally,
    pub classes: BTreeMap<Class, Tally>,
    pub forms: BTreeMap<(Class, Form), Tally>,
    pub families: BTreeMap<(Class, Family), Tally>,
    pub misses: Vec<Judgement>,
}

impl Judgement {
    /// Unsound, or inexact where exactness is asked.
    pub fn is_miss(&self) -> bool {
        match self.verdict {
            Verdict::Exact => false,
            Verdict::Inexact => !matches!(self.class, Class::Unbounded | Class::Opaque),
            Verdict::Unsound => true,
        }
    }
}

const TARGETS: [(Class, f64); 3] =
    [(Class::Constant, 99.0), (Class::Symbolic, 90.0), (Class::Modular, 90.0)];

impl Report {
    /// Panics if an answer is unsound, or if too few are exact.
    pub fn assert_sound_and_exact(&self) {
        let unsound: String =
            self.misses(Verdict::Unsound).take(10).map(ToString::to_string).collect();
        assert!(unsound.is_empty(), "{unsound}");
        for (class, target) in TARGETS {
            let tally = self.classes[&class];
            let misses = self.misses(Verdict::Inexact).filter(|miss| miss.class == class);
            let misses: String = misses.take(10).map(ToString::to_string).collect();
            assert!(tally.percent_exact() >= target, "{class} is below {target}% exact:\n{misses}");
            assert!(
                tally.dependent * 5 >= tally.pairs * 2,
                "too few {class} pairs meet for the figure to count"
            );
        }
    }

    pub fn add(&mut self, judgement: Judgement) {
        let Judgement { class, form, family, .. } = judgement;
        self.total.add(&judgement);
        self.classes.entry(class).or_default().add(&judgement);
        self.forms.entry((class, form)).or_default().add(&judgement);
        self.families.entry((class, family)).or_default().add(&judgement);
        if judgement.is_miss() {
            self.misses.push(judgement);
        }
    }

    pub fn misses(&self, verdict: Verdict) -> impl Iterator<Item = &Judgement> {
        self.misses.iter().filter(move |miss| miss.verdict == verdict)
    }
}

/// A value as the command line spells it.
pub fn spelling(value: &impl ValueEnum) -> String {
    let value = value.to_possible_value().expect("no value is hidden");
    value.get_name().to_owned()
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { pairs, dependent, exact, inexact, unsound } = self;
        let percent = self.percent_exact();
        write!(f, "{pairs:>8}{dependent:>10}{exact:>8}{inexact:>8}{unsound:>8}{percent:>8.2}")
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let columns = "   pairs dependent   exact inexact unsound % exact";
        writeln!(f, "{:<10}{:<12}{columns}", "class", "family")?;
        for ((class, family), tally) in &self.families {
            writeln!(f, "{class:<10}{:<12}{tally}", spelling(family))?;
        }
        writeln!(f, "\n{:<10}{:<12}{columns}", "class", "form")?;
        for (class, all) in &self.classes {
            for ((_, form), tally) in self.forms.iter().filter(|((of, _), _)| of == class) {
                writeln!(f, "{class:<10}{:<12}{tally}", spelling(form))?;
            }
            writeln!(f, "{class:<10}{:<12}{all}", "all")?;
        }
        writeln!(f, "{:<22}{}", "total", self.total)
    }
}

impl fmt::Display for Judgement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { seed, class, pair, truth, .. } = self;
        let verdict = format!("{:?}", self.verdict).to_lowercase();
        let (family, form) = (spelling(&self.family), spelling(&self.form));
        writeln!(
            f,
            "{verdict}: @nest{seed} ({class}, {family}): --seed {seed} --pairs 1 --form {form}"
        )?;
        writeln!(f, "  Src:    {}\n  Dst:    {}", pair.src, pair.dst)?;
        writeln!(f, "  truth:  {truth}\n  answer: {}", pair.answer)
    }
}
