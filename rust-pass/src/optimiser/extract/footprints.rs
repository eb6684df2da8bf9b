//! The bytes that each access of a region touches, once the checks have ruled out wraps.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::bounds::Space;
use crate::domain::footprint::Footprint;
use crate::math::{Formula, Interval, Linear};
use crate::model::{AccessId, LoopId};

pub struct Footprints {
    known: FxHashMap<AccessId, Rc<Footprint>>,
    /// The accesses through each pointer that does not change in the region.
    groups: Vec<(Linear, Vec<AccessId>)>,
}

impl Footprints {
    pub fn new(space: &mut Space) -> Self {
        let (function, region) = (space.analysis.function, space.region);
        let mut footprints = Self { known: FxHashMap::default(), groups: Vec::new() };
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
                    match footprints.groups.iter_mut().find(|group| group.0 == pointer) {
                        Some(group) => group.1.push(access),
                        None => footprints.groups.push((pointer, vec![access])),
                    }
                }
                footprints.known.insert(access, footprint);
            }
        }
        footprints
    }

    pub fn footprint(&self, access: AccessId) -> Option<&Footprint> {
        self.known.get(&access).map(Rc::as_ref)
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
}
