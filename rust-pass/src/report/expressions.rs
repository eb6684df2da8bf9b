//! Writes expressions over atoms as C, in the author's variables.

use itertools::Itertools;

use super::Writer;
use crate::math::{Interval, Linear, Term, Var};
use crate::model::{LoopId, Op, Type, ValueId};
use crate::symbolic::atoms::{Atoms, Kind, Traits, without_remainder};
use crate::symbolic::{Reading, SIGNED};

/// Deeper parts of an expression are left out.
const MOST_NESTING: u32 = 4;
const LEFT_OUT: &str = "...";

/// A variable of the source that is `start + step * counter`.
pub struct Induction {
    pub name: String,
    phi: ValueId,
    pub start: Linear,
    pub step: i128,
}

impl Writer<'_, '_> {
    pub(super) fn induction(&mut self, id: LoopId) -> Option<Induction> {
        let function = self.judge.analysis.function;
        let header = function.loops[id].header;
        let rerolled_by = self.rerolled.filter(|entry| entry.0 == id).map_or(1, |entry| entry.1);
        self.judge.phis[id].clone().into_iter().find_map(|phi| {
            let name = self
                .judge
                .source
                .variable(phi)
                .filter(|_| matches!(function.values[phi].ty, Type::Integer(_)))?
                .name;
            let step =
                self.judge.step(phi, id).filter(|&step| step != 0 && step % rerolled_by == 0)?;
            let domains = self.judge.analysis.domains();
            let (domain, counter) = (domains.of(header), domains.symbols.counter(id));
            let start = [SIGNED, Reading::Modular].into_iter().find_map(|reading| {
                let number = domains.symbols.number(phi, reading, header)?;
                let number = domains.settle(&domain, &number);
                Some(domains.symbols.atoms.as_line(&number, counter)?.0)
            })?;
            Some(Induction { name, phi, start, step: step / rerolled_by })
        })
    }

    /// Puts the source's induction variables in the place of the counters of `owner` and the loops around it.
    pub(super) fn in_variables(&mut self, expression: &Linear, owner: Option<LoopId>) -> Linear {
        let function = self.judge.analysis.function;
        let mut expression = self.atoms().without_wraps(expression);
        for id in function.outwards(owner) {
            let Some(induction) = self.induction(id) else { continue };
            let (counter, depth) =
                (self.judge.analysis.symbols().counter(id), function.loops[id].depth);
            let atoms = self.atoms();
            let kind = Kind::Value { id: induction.phi, signed: true, depth: u32::MAX };
            let variable = atoms.simple(kind, Interval::ALL, depth, Traits::empty());
            let travelled = &Linear::from(variable) - &atoms.without_wraps(&induction.start);
            let rewritten = match induction.step {
                1 | -1 => travelled
                    .scaled(induction.step)
                    .and_then(|count| atoms.substitute(&expression, counter, &count)),
                step => in_steps(atoms, &expression, counter, step, &travelled),
            };
            expression = rewritten.unwrap_or(expression);
        }
        expression
    }

    /// The name for the iteration number of a loop that has no named variable.
    pub(super) fn counter_name(&self, id: LoopId) -> String {
        format!("iter{}", self.judge.analysis.function.loops[id].depth)
    }

    pub(super) fn value_name(&self, id: ValueId) -> String {
        self.judge
            .source
            .variable(id)
            .map_or_else(|| self.judge.source.label(id), |variable| variable.name)
    }

    pub(super) fn expression(&mut self, expression: &Linear) -> String {
        if self.nesting == MOST_NESTING {
            return LEFT_OUT.into();
        }
        self.nesting += 1;
        let mut rest = expression.clone();
        let mut terms = Vec::new();
        for &Term(var, factor) in expression.terms() {
            if let Kind::Floor { of, by, .. } = self.atoms()[var].kind.clone()
                && let Some((times, others)) = without_remainder(&rest, Term(var, factor), &of, by)
            {
                rest = others;
                terms.push((times, format!("{}%{by}", self.operand(&of))));
            }
        }
        let ordered = rest.terms().iter().sorted_by_key(|term| {
            std::cmp::Reverse(self.judge.analysis.symbols().atoms.factors(term.0).len())
        });
        terms.extend(ordered.map(|&Term(var, factor)| (factor, self.atom(var))));
        self.nesting -= 1;

        let constant =
            (rest.constant != 0 || terms.is_empty()).then(|| (rest.constant, String::new()));
        let mut text = String::new();
        for (factor, name) in terms.into_iter().chain(constant).sorted_by_key(|term| term.0 < 0) {
            let sign = if factor < 0 {
                "-"
            } else if text.is_empty() {
                ""
            } else {
                "+"
            };
            text += &match factor.abs() {
                size if name.is_empty() => format!("{sign}{size}"),
                1 => format!("{sign}{name}"),
                size if name.contains(['%', '/']) && !name.starts_with('%') => {
                    format!("{sign}{size}*({name})")
                }
                size => format!("{sign}{size}*{name}"),
            };
        }
        text
    }

    fn operand(&mut self, expression: &Linear) -> String {
        let text = self.expression(expression);
        if expression.terms().len() + usize::from(expression.constant != 0) > 1 {
            format!("({text})")
        } else {
            text
        }
    }

    pub(super) fn atom(&mut self, var: Var) -> String {
        let function = self.judge.analysis.function;
        match self.atoms()[var].kind.clone() {
            Kind::Counter(id) => self.counter_name(id),
            Kind::Value { id, .. } => {
                match (self.judge.source.variable(id), &function.values[id].op) {
                    (Some(variable), _) => variable.name,
                    (None, &Op::Load(access)) => self.access(access),
                    (None, _) if function.values[id].block.is_none() => self.judge.source.label(id),
                    (None, _) => LEFT_OUT.into(),
                }
            }
            Kind::Product(factors) => {
                factors.iter().rev().map(|&factor| self.atom(factor)).join("*")
            }
            Kind::Floor { of, by, .. } => format!("{}/{by}", self.operand(&of)),
            ref kind if let Some((is_maximum, [a, b])) = kind.as_extremum() => {
                format!(
                    "{}({}, {})",
                    if is_maximum { "max" } else { "min" },
                    self.expression(a),
                    self.expression(b)
                )
            }
            Kind::Choice { .. } | Kind::Path(..) | Kind::Last(_) => LEFT_OUT.into(),
        }
    }
}

/// Replaces each multiple of `step * counter`, also inside divisions, by that of `travelled`.
fn in_steps(
    atoms: &mut Atoms,
    expression: &Linear,
    counter: Var,
    step: i128,
    travelled: &Linear,
) -> Option<Linear> {
    let moving =
        expression.only(|var, factor| atoms.factors(var).contains(&counter) && factor % step == 0);
    let mut result = atoms.substitute(
        &moving.clone().map_numbers(|factor| factor / step),
        counter,
        travelled,
    )? + expression.constant;
    for &Term(var, factor) in (expression - &moving).terms() {
        let mut term = Linear::from(var);
        if let Kind::Floor { of, by, .. } = atoms[var].kind.clone() {
            let of = in_steps(atoms, &of, counter, step, travelled)?;
            term = atoms.floor(&of, by)?;
        }
        result.add_scaled(&term, factor)?;
    }
    Some(result)
}
