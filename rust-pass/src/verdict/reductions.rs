//! The reductions of a loop, in registers and in memory.

use rustc_hash::FxHashMap;

use super::{Inquiry, Judge};
use crate::model::{AccessId, LoopId, Size, ValueId};
use crate::reduction::{Chain, Fold, Uses};

#[derive(Clone, Copy, Debug)]
pub enum Holder {
    Register(ValueId),
    Memory(AccessId),
}

#[derive(Clone, Copy, Debug)]
pub struct Reduction {
    pub holder: Holder,
    pub fold: Fold,
    /// Another order would round differently, and the IR does not allow that.
    pub is_ordered: bool,
}

impl Judge<'_, '_> {
    pub(super) fn chain(&self, seeds: &[ValueId], id: LoopId) -> Option<Chain> {
        let users = |value| self.users_in(value, id).collect();
        Uses { function: self.analysis.function, users: &users }.chain(seeds)
    }

    /// Finds cells at a fixed address that the loop only loads, folds into and stores back.
    pub(super) fn find_memory_reductions(&mut self, inquiry: &mut Inquiry) {
        let function = self.analysis.function;
        let mut cells: Vec<Vec<AccessId>> = Vec::new();
        let mut known = FxHashMap::default();
        for access in
            inquiry.touches.iter().filter(|touch| touch.lag == 0).map(|touch| touch.access)
        {
            if let Size::Bytes(size) = function.accesses[access].size
                && let Some(address) = self.analysis.address(access)
                && address.summary.depth <= inquiry.shared
            {
                let index = *known.entry((address.expression.clone(), size)).or_insert(cells.len());
                cells.resize_with(cells.len().max(index + 1), Vec::new);
                cells[index].push(access);
            }
        }
        for cell in cells {
            let (stores, loads): (Vec<AccessId>, Vec<_>) =
                cell.iter().partition(|&&access| function.accesses[access].writes);
            let seeds: Option<Vec<_>> =
                loads.iter().map(|&load| function.accesses[load].instruction).collect();
            let Some(seeds) = seeds.filter(|seeds| !seeds.is_empty() && !stores.is_empty()) else {
                continue;
            };
            let Some(mut chain) = self.chain(&seeds, inquiry.id) else { continue };
            chain.stores.sort();
            let stays_in_memory =
                self.phis[inquiry.id].iter().all(|phi| !chain.members.contains(phi));
            if let Some(fold) = chain.fold.filter(|_| {
                stays_in_memory && itertools::equal(&chain.stores, itertools::sorted(&stores))
            }) {
                inquiry.reducing.extend(cell.iter().map(|&access| (access, stores[0].index())));
                inquiry.reductions.push(Reduction {
                    holder: Holder::Memory(stores[0]),
                    fold,
                    is_ordered: chain.is_ordered,
                });
            }
        }
    }
}
