//! Which accesses of new code share no byte. LLVM is told so with alias scopes, as the new function
//! has neither the `restrict` parameters nor the type tags of the original.

use std::collections::BTreeSet;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::evaluate::Evaluator;
use super::plan::{Cells, Count, Scopes};
use super::reach::{Reaches, Separation};
use crate::model::AccessId;
use crate::pair::Screening;

/// The accesses of a region, by the pointer that they go through.
pub struct Classes {
    members: Vec<Vec<AccessId>>,
    /// The group of each class whose pointer does not change.
    groups: Vec<Option<usize>>,
    /// The pairs of classes that the analysis tells apart.
    apart: Vec<(usize, usize)>,
    /// The pairs of groups that it tells apart only by their types.
    pub differ_in_type: BTreeSet<Separation>,
}

impl Classes {
    /// The error is an access that only its type keeps from another, and that no check could bound.
    pub fn new(evaluator: &mut Evaluator, reaches: &Reaches) -> Result<Self, AccessId> {
        let hoisted = evaluator.hoisted_loads();
        let (analysis, region) = (&mut *evaluator.space.analysis, evaluator.space.region);
        let function = analysis.function;
        let key = |&access: &AccessId| {
            reaches.group(access).ok_or(function.base_of(function.accesses[access].address))
        };
        let sorted = region.accesses(function).sorted_by_cached_key(key).collect_vec();
        let members = sorted.chunk_by(|a, b| key(a) == key(b)).map(<[_]>::to_vec).collect_vec();
        let groups = members.iter().map(|class| reaches.group(class[0])).collect_vec();

        let (mut apart, mut differ_in_type) = (Vec::new(), BTreeSet::new());
        for [left, right] in (0..members.len()).array_combinations() {
            let pairs = members[left].iter().cartesian_product(&members[right]);
            let writes = |access: AccessId| function.accesses[access].writes;
            let (mut is_apart, mut rests_on_types) = (None, false);
            for (&a, &b) in pairs.filter(|&(&a, &b)| writes(a) || writes(b)) {
                let own = analysis.screen(a, b, region.depth) == Screening::Apart;
                *is_apart.get_or_insert(true) &= own;
                // No valid load follows a store of another type, so one before all stores is right.
                rests_on_types |= own
                    && !hoisted.contains(&a)
                    && !hoisted.contains(&b)
                    && analysis.screen_objects(a, b, region.depth) != Screening::Apart;
            }
            apart.extend((is_apart == Some(true)).then_some((left, right)));
            if rests_on_types {
                let group = |class: usize| groups[class].ok_or(members[class][0]);
                differ_in_type.insert((group(left)?, group(right)?));
            }
        }
        Ok(Self { members, groups, apart, differ_in_type })
    }

    pub fn scopes(
        &self,
        evaluator: &Evaluator,
        checked: &BTreeSet<Separation>,
        cells: &[Cells],
    ) -> Scopes {
        let function = evaluator.space.analysis.function;
        let class = |group| self.groups.iter().position(|&own| own == Some(group));
        let checked = checked.iter().filter_map(|&(a, b)| class(a).zip(class(b)));
        // LLVM knows already that nothing else reaches cells on the stack or on the heap.
        let in_slot = cells.iter().positions(|own| matches!(own.count, Count::InSlot { .. }));
        let of_cells: FxHashMap<_, _> = in_slot.zip(self.members.len()..).collect();
        let mut apart = vec![Vec::new(); self.members.len() + of_cells.len()];
        let private = (self.members.len()..apart.len())
            .flat_map(|own| (0..own).map(move |other| (other, own)));
        for (a, b) in self.apart.iter().copied().chain(checked).chain(private).unique() {
            apart[a].push(b);
            apart[b].push(a);
        }
        let mut classes = FxHashMap::default();
        for (index, members) in self.members.iter().enumerate() {
            let instructions = members.iter().filter_map(|&id| function.accesses[id].instruction);
            classes.extend(instructions.map(|id| (id, index)));
        }
        Scopes { classes, of_cells, apart }
    }
}
