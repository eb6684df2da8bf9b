//! Makes a perfect nest of an imperfect one that updates an array in place.
//!
//! Each statement goes to the iteration that stands for the element it works on, as in Kodukula,
//! Ahmed and Pingali's data-centric blocking (1997). One more loop runs through the updates of that
//! element, and a statement that finishes it comes right after the last of them:
//!
//! ```text
//! for k { for i > k { a[i][k] /= a[k][k];  for j > k { a[i][j] -= a[i][k] * a[k][j] } } }
//! ```
//!
//! The division of element `(i, k)` stands at `(k, i, j = k)`. All orders of an elimination or a
//! substitution come to the same three loops, which may then be tiled like those of a product.

use std::ops::Range;

use itertools::Itertools;

use super::{Checker, Entry, Level, Schedule, is_variable};
use crate::math::projection::substituted;
use crate::math::{Formula, Linear, Var};
use crate::optimiser::kernel::{AccessId, Kernel, StatementId};

/// The store to memory that a statement makes, or that takes the scalar which it writes.
fn destination(kernel: &Kernel, id: StatementId) -> Option<AccessId> {
    let store = kernel.statements[id].store?;
    if !kernel.is_scalar(store) {
        return Some(store);
    }
    let array = kernel.accesses[store].array;
    let mut later = kernel.statements.iter_enumerated().skip(id.index() + 1);
    let reader = later.find(|(_, own)| {
        own.store.is_some_and(|own| kernel.accesses[own].array != array)
            && own.accesses.iter().any(|&own| kernel.accesses[own].array == array)
    });
    destination(kernel, reader?.0)
}

impl Checker<'_> {
    /// The subscripts of a statement's destination, in elements.
    fn element(&self, id: StatementId) -> Option<Vec<Linear>> {
        let store = destination(self.kernel, id)?;
        let access = &self.kernel.accesses[store];
        let mut subscripts =
            self.dependences.layouts.get(&access.array)?.subscripts[&store].clone();
        let (column, size) = (subscripts.pop()?, access.size.as_constant().filter(|&own| own > 0)?);
        subscripts.push(Some(column).filter(|own| own.content() % size == 0)?.divided(size));
        let own = &self.kernel.statements[id].loops;
        let is_linear = |var| {
            !self.kernel.nest.varies(self.atoms, var)
                || own.iter().any(|&id| self.kernel.nest[id].counter == var)
        };
        let are_linear = subscripts.iter().flat_map(Linear::vars).all(is_linear);
        are_linear.then_some(subscripts)
    }

    /// The entry with these levels from depth `at` on, each of which has its value.
    fn placed(&self, old: &Entry, at: usize, levels: Vec<Level>) -> Option<Entry> {
        let (nest, loops) = (&self.kernel.nest, &self.kernel.statements[old.statement].loops);
        let mut entry = Entry {
            levels: [&old.levels[..at], &levels].concat(),
            is_aligned: true,
            ..old.clone()
        };
        let mut counters = loops.iter().map(|&id| Linear::from(nest[id].counter)).collect_vec();
        let mut equations =
            entry.levels.iter().map(|own| &own.value - &own.var.into()).collect_vec();
        for counter in loops.iter().map(|&id| nest[id].counter) {
            let pivot =
                equations.remove(equations.iter().position(|own| own.factor(counter).abs() == 1)?);
            let value = substituted(&pivot, counter, &0.into())?.scaled(-pivot.factor(counter))?;
            for own in equations.iter_mut().chain(&mut counters) {
                *own = substituted(own, counter, &value)?;
            }
        }
        entry.counters = counters;
        entry.ties = equations.into_iter().flat_map(|own| [-own.clone(), own]).collect();
        Some(entry)
    }

    /// The iteration after the last of some updates, as a statement with these levels sees it.
    fn after_updates(&mut self, entry: &Entry, updates: &[Entry], var: Var) -> Option<Linear> {
        let domains: Vec<_> =
            updates.iter().map(|own| own.domain(self.kernel)).collect::<Option<_>>()?;
        let ends = domains.concat().into_iter().filter(|own| own.factor(var) == -1);
        let ends = ends
            .filter_map(|own| entry.in_counters(&(&own + &var.into() + 1)))
            .unique()
            .collect_vec();
        let (nest, loops) = (&self.kernel.nest, &self.kernel.statements[entry.statement].loops);
        let is_least = |end: &&Linear| {
            ends.iter()
                .all(|other| !nest.is_ordinary(self.atoms, &Formula::negative(other - end), loops))
        };
        ends.iter().filter(|own| !own.vars().any(is_variable)).find(is_least).cloned()
    }
}

impl Schedule {
    pub(super) fn align(
        &mut self,
        scope: Range<usize>,
        at: usize,
        checker: &mut Checker,
    ) -> Option<()> {
        let (kernel, entries) = (checker.kernel, &self.entries[scope.clone()]);
        entries.iter().all(|own| own.ties.is_empty() && own.depth() > at).then_some(())?;
        let main = entries.iter().rev().max_by_key(|own| own.depth())?;
        let array =
            |entry: &Entry| Some(kernel.accesses[destination(kernel, entry.statement)?].array);
        let (element, inner) = (checker.element(main.statement)?, &main.levels[at..]);
        let counters = kernel.statements[main.statement].loops[at..]
            .iter()
            .map(|&id| kernel.nest[id].counter)
            .collect_vec();
        // For each level, the subscript that it runs through, with the sign and the start of that.
        let subscripts = inner.iter().map(|level| {
            let mut candidates = element.iter().enumerate().cartesian_product([1, -1]);
            candidates.find_map(|((index, own), sign)| {
                let start = &own.scaled(sign)? - &level.value;
                (!start.vars().any(|var| counters.contains(&var)))
                    .then(|| (index, sign, start.only(|_, _| true)))
            })
        });
        let subscripts = subscripts.collect_vec();
        let order = subscripts.iter().positions(Option::is_none).exactly_one().ok()?;

        let (mut updates, mut others) = (Vec::new(), Vec::new());
        for entry in entries {
            let own = checker.element(entry.statement).filter(|_| array(entry) == array(main))?;
            let levels = inner.iter().zip(&subscripts).filter_map(|(level, subscript)| {
                let (index, sign, start) = subscript.as_ref()?;
                Some(Level { value: &own[*index].scaled(*sign)? - start, ..level.clone() })
            });
            let levels = levels.collect_vec();
            if let Some(placed) = checker.placed(entry, at, levels.clone()) {
                others.push(placed);
                continue;
            }
            let with = |own: &Level| {
                let mut levels = levels.clone();
                levels.insert(order, Level { value: own.value.clone(), ..inner[order].clone() });
                checker.placed(entry, at, levels)
            };
            updates.push(entry.levels[at..].iter().find_map(with)?);
        }
        let follows = |entry: &Entry, earlier: &[Entry]| {
            checker.dependences.all.iter().any(|own| {
                own.to.statement == entry.statement
                    && kernel.accesses[own.from.access].writes
                    && earlier.iter().any(|earlier| earlier.statement == own.from.statement)
            })
        };
        // What needs no update's result only starts its element, and keeps loops of its own.
        let mut inside = updates.clone();
        while let Some(index) = others.iter().position(|own| follows(own, &inside)) {
            inside.push(others.remove(index));
        }
        for entry in &mut inside[updates.len()..] {
            let mut levels = entry.levels[at..].to_vec();
            let value = checker.after_updates(entry, &updates, inner[order].var)?;
            levels.insert(order, Level { value, ..inner[order].clone() });
            *entry = checker.placed(entry, at, levels)?;
        }
        inside.sort_by_key(|own| own.statement);
        self.entries.splice(scope, others.into_iter().chain(inside));
        Some(())
    }
}
