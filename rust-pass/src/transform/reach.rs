//! The bytes that each access of a region can reach, and the check that two arrays do not overlap.

use std::collections::BTreeSet;
use std::rc::Rc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::evaluate::Evaluator;
use super::plan::{Expression, Preparation, Test};
use super::schedule::Entry;
use super::space::Space;
use crate::domain::footprint::Footprint;
use crate::math::{Formula, Interval, Linear};
use crate::model::{AccessId, LoopId};
use crate::verdict::Condition;

/// Two groups of accesses, the smaller number first.
pub type Separation = (usize, usize);

pub struct Reaches {
    /// As they are once the checks have ruled out wraps.
    footprints: FxHashMap<AccessId, Rc<Footprint>>,
    /// The accesses through each pointer that does not change in the region.
    groups: Vec<(Linear, Vec<AccessId>)>,
}

impl Reaches {
    pub fn new(space: &mut Space) -> Self {
        let (function, region) = (space.analysis.function, space.region);
        let mut reaches = Self { footprints: FxHashMap::default(), groups: Vec::new() };
        for &block in &region.blocks {
            let loops = region.loops_around(function, block);
            for access in function.effects_in(block).flat_map(|id| function.effects[id].accesses())
            {
                let Ok(mut footprint) = space.analysis.footprint(access) else { continue };
                if let Some(address) = space.unwrapped(&footprint.address, &loops) {
                    let in_space =
                        Formula::within(&address, Interval::new(0, (1 << footprint.width) - 1));
                    if !footprint.wraps
                        || space
                            .throughout(&in_space, &loops)
                            .is_some_and(|check| space.assume(check, &loops))
                    {
                        footprint = Rc::new(Footprint {
                            address,
                            wraps: false,
                            walk: None,
                            ..(*footprint).clone()
                        });
                    }
                }
                let pointer = space.atoms().pointer_part(&footprint.address);
                if !footprint.wraps && !pointer.vars().any(|var| space.varies(var)) {
                    match reaches.groups.iter_mut().find(|group| group.0 == pointer) {
                        Some(group) => group.1.push(access),
                        None => reaches.groups.push((pointer, vec![access])),
                    }
                }
                reaches.footprints.insert(access, footprint);
            }
        }
        reaches
    }

    pub fn footprint(&self, access: AccessId) -> Option<&Footprint> {
        self.footprints.get(&access).map(Rc::as_ref)
    }

    pub fn group(&self, access: AccessId) -> Option<usize> {
        self.groups.iter().position(|group| group.1.contains(&access))
    }

    /// Whether an address may change from one iteration of a loop to the next.
    pub fn moves(&self, space: &mut Space, access: AccessId, id: LoopId) -> bool {
        let Some(footprint) = self.footprint(access) else { return true };
        let (counter, depth) = (space.counter(id), space.analysis.function.loops[id].depth);
        let atoms = space.atoms();
        atoms.mentions(&footprint.address, counter)
            || atoms.summary(&footprint.address).data_depth >= depth
    }

    /// Whether a level of a schedule may move an access by more than its size. `loops` are those of the
    /// entry's statement.
    pub fn is_strided(
        &self,
        space: &mut Space,
        access: AccessId,
        loops: &[LoopId],
        entry: &Entry,
        at: usize,
    ) -> bool {
        let Some(footprint) = self.footprint(access) else { return true };
        let (address, mut step) = (&footprint.address, 0);
        for (&id, value) in loops.iter().zip(&entry.counters) {
            let (counter, moves) = (space.counter(id), value.factor(entry.levels[at].var));
            let rest = address.only(|var, _| var != counter);
            if moves != 0 && space.atoms().mentions(&rest, counter) {
                return true;
            }
            step += moves * address.factor(counter);
        }
        space.atoms().summary(address).data_depth > space.region.depth
            || footprint.size.as_constant().is_none_or(|size| step.abs() > size)
    }

    pub fn separation(&self, a: AccessId, b: AccessId) -> Option<Separation> {
        let (a, b) = (self.group(a)?, self.group(b)?);
        (a != b).then_some((a.min(b), a.max(b)))
    }

    pub fn conditions(&self, separations: &BTreeSet<Separation>) -> Vec<Condition> {
        separations
            .iter()
            .map(|&(a, b)| Condition::NoOverlap(self.groups[a].1[0], self.groups[b].1[0]))
            .collect()
    }

    /// Adds the check. The error is an access whose extent cannot be worked out.
    pub fn separate(&self, evaluator: &mut Evaluator, (a, b): Separation) -> Result<(), AccessId> {
        let ([start_a, end_a], [start_b, end_b]) =
            (self.extent(evaluator, a)?, self.extent(evaluator, b)?);
        evaluator.prologue.push(Preparation::Require(Test::Any(vec![
            Test::AtMost(end_a, start_b),
            Test::AtMost(end_b, start_a),
        ])));
        Ok(())
    }

    /// A condition under which all bytes of one access come before all of another through the same
    /// pointer, or after. Absent if ordinary use would break it.
    pub fn keep_apart(&self, space: &mut Space, accesses: [AccessId; 2]) -> Option<Formula> {
        let (function, region) = (space.analysis.function, space.region);
        let loops = accesses.map(|access| region.loops_around(function, function.block_of(access)));
        let footprints = [self.footprint(accesses[0])?, self.footprint(accesses[1])?];
        (self.group(accesses[0])? == self.group(accesses[1])?).then_some(())?;
        let mut orders = Vec::new();
        for (low, high) in [(0, 1), (1, 0)] {
            let ends =
                space.peaks(&(&footprints[low].address + &footprints[low].size), &loops[low])?;
            let starts = space.peaks(&-footprints[high].address.clone(), &loops[high])?;
            let pairs = ends.iter().cartesian_product(&starts);
            orders.push(Formula::all(
                pairs.map(|(end, start)| Formula::non_negative(-(end + start))),
            ));
        }
        let check = space.atoms().simplify(Formula::any(orders));
        loops.iter().all(|loops| space.is_ordinary(&check, loops)).then_some(check)
    }

    /// The first byte of a group, and the one past its last.
    fn extent(&self, evaluator: &mut Evaluator, group: usize) -> Result<[Expression; 2], AccessId> {
        let (function, region) = (evaluator.space.analysis.function, evaluator.space.region);
        let mut ends = [Vec::new(), Vec::new()];
        for &access in &self.groups[group].1 {
            let (footprint, loops) = (
                &self.footprints[&access],
                region.loops_around(function, function.block_of(access)),
            );
            for (peaks, end) in ends
                .iter_mut()
                .zip([-footprint.address.clone(), &footprint.address + &footprint.size])
            {
                evaluator
                    .space
                    .peaks(&end, &loops)
                    .ok_or(access)?
                    .into_iter()
                    .for_each(|peak| super::space::add_peak(peaks, peak));
            }
        }
        let [starts, ends] = ends;
        let mut evaluate = |ends: Vec<Linear>| {
            ends.iter()
                .map(|end| evaluator.before(end))
                .collect::<Option<Vec<_>>>()
                .ok_or(self.groups[group].1[0])
        };
        Ok([
            Expression::Least(evaluate(starts.into_iter().map(|start| -start).collect())?),
            Expression::Greatest(evaluate(ends)?),
        ])
    }
}
