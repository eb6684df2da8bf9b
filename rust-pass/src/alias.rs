//! Which accesses can touch the same object, and in which iterations.
//!
//! The host's alias analysis speaks of one moment. So we ask it only about the *roots* of a
//! pointer, which no loop can swap, with no size. Scopes are judged here, loop by loop.

use index_vec::{IndexVec, define_index_type, index_vec};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use crate::model::{AccessId, Function, Host, Op, Origin, ScopeId, Tags, TypeTag, ValueId};

/// A pointer that is merged from more values than this is its own root.
const MOST_VISITS: usize = 24;

define_index_type! { pub struct RootsId = u32; }

type Roots = SmallVec<[ValueId; 4]>;

#[derive(Clone, Copy)]
pub struct Target {
    /// The address without its offsets.
    pub base: ValueId,
    pub roots: RootsId,
    /// One more than the index of its type tag, or 0.
    type_tag: u32,
    has_scopes: bool,
    /// The base is a choice among known objects.
    is_merge: bool,
}

/// Remembers a symmetric function of two small numbers.
struct Triangle<T>(Vec<Vec<Option<T>>>);

impl<T: Copy> Triangle<T> {
    #[inline]
    fn get(&self, a: u32, b: u32) -> Option<T> {
        *self.0.get(a.max(b) as usize)?.get(a.min(b) as usize)?
    }

    fn set(&mut self, a: u32, b: u32, value: T) -> T {
        let (row, column) = (a.max(b) as usize, a.min(b) as usize);
        self.0.resize_with(self.0.len().max(row + 1), Vec::new);
        self.0[row].resize(row + 1, None);
        *self.0[row][column].insert(value)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    Apart,
    /// They may have the same root, so their addresses can be compared.
    Related,
    MayOverlap,
}

struct RootSet {
    roots: Roots,
    /// No root is a known object, so the host could tell it from no other such set.
    is_anonymous: bool,
    /// The search was cut short, so a root may be a merge.
    is_partial: bool,
}

pub struct Aliases<'f> {
    function: &'f Function,
    host: &'f dyn Host,
    targets: IndexVec<AccessId, Option<Target>>,
    roots_of_base: IndexVec<ValueId, Option<RootsId>>,
    known_roots: FxHashMap<Roots, RootsId>,
    sets: IndexVec<RootsId, RootSet>,
    overlaps: FxHashMap<(ValueId, ValueId), bool>,
    relations: Triangle<Relation>,
    types_differ: Triangle<bool>,
}

impl<'f> Aliases<'f> {
    pub fn new(function: &'f Function, host: &'f dyn Host) -> Self {
        Self {
            function,
            host,
            targets: index_vec![None; function.accesses.len()],
            roots_of_base: index_vec![None; function.values.len()],
            known_roots: FxHashMap::default(),
            sets: IndexVec::new(),
            overlaps: FxHashMap::default(),
            relations: Triangle(Vec::new()),
            types_differ: Triangle(Vec::new()),
        }
    }

    #[inline]
    pub fn target(&mut self, access: AccessId) -> Target {
        self.targets[access].unwrap_or_else(|| self.find_target(access))
    }

    #[cold]
    fn find_target(&mut self, access: AccessId) -> Target {
        let base = self.function.base_of(self.function.accesses[access].address);
        let roots = self.roots_of(base);
        let is_merge = !self.sets[roots].is_anonymous
            && matches!(self.function.values[base].op, Op::Phi(_) | Op::Select);
        let tags = self.tags(access);
        let has_scopes = !tags.member_of.is_empty() || !tags.apart_from.is_empty();
        let type_tag = tags.type_tag.map_or(0, |tag| tag.raw() + 1);
        *self.targets[access].insert(Target { base, roots, type_tag, has_scopes, is_merge })
    }

    pub fn roots(&self, id: RootsId) -> &[ValueId] {
        &self.sets[id].roots
    }

    fn roots_of(&mut self, base: ValueId) -> RootsId {
        let id = self.roots_of_base[base].unwrap_or_else(|| match self.merged_from(base) {
            Some(roots) if roots.len() == 1 && roots[0] != base => self.roots_of(roots[0]),
            Some(roots)
                if roots.len() != 1
                    && let Some(&known) = self.known_roots.get(&roots) =>
            {
                known
            }
            found => {
                let (is_partial, roots) =
                    (found.is_none(), found.unwrap_or_else(|| smallvec![base]));
                if roots.len() != 1 {
                    self.known_roots.insert(roots.clone(), self.sets.next_idx());
                }
                let is_anonymous = roots.iter().all(|&root| !self.is_object(root));
                self.sets.push(RootSet { roots, is_anonymous, is_partial })
            }
        });
        *self.roots_of_base[base].insert(id)
    }

    /// The pointers that a base is chosen from, in order, unless there are too many to follow.
    fn merged_from(&self, base: ValueId) -> Option<Roots> {
        let mut seen: SmallVec<[ValueId; MOST_VISITS]> = smallvec![base];
        let (mut roots, mut visited) = (Roots::new(), 0);
        while let Some(&pointer) = seen.get(visited) {
            visited += 1;
            let value = &self.function.values[pointer];
            let sources = match value.op {
                Op::Phi(_) => &value.operands[..],
                Op::Select => &value.operands[1..],
                // No access may go through it.
                Op::Undefined => continue,
                _ => {
                    roots.push(pointer);
                    continue;
                }
            };
            for source in sources.iter().map(|&source| self.function.base_of(source)) {
                if !seen.contains(&source) {
                    (seen.len() < MOST_VISITS).then_some(())?;
                    seen.push(source);
                }
            }
        }
        roots.sort();
        Some(roots)
    }

    fn is_object(&self, root: ValueId) -> bool {
        matches!(self.function.values[root].op, Op::Input(Origin::Local | Origin::Object))
    }

    fn may_overlap(&mut self, a: ValueId, b: ValueId) -> bool {
        *self.overlaps.entry((a.min(b), a.max(b))).or_insert_with(|| self.host.may_overlap(a, b))
    }

    #[inline]
    pub fn relation(&mut self, a: Target, b: Target) -> Relation {
        self.relations.get(a.roots.raw(), b.roots.raw()).unwrap_or_else(|| {
            let found = self.relation_of_sets(a.roots, b.roots);
            self.relations.set(a.roots.raw(), b.roots.raw(), found)
        })
    }

    #[cold]
    fn relation_of_sets(&mut self, a: RootsId, b: RootsId) -> Relation {
        let (left, right) = (&self.sets[a], &self.sets[b]);
        if left.roots.iter().any(|root| right.roots.contains(root)) {
            return Relation::Related;
        }
        // An unfinished search leaves a merge as a root, which can be compared with objects only.
        if left.roots.is_empty() || right.roots.is_empty() {
            return Relation::Apart;
        }
        if (left.is_anonymous && right.is_anonymous) || (left.is_partial && right.is_partial) {
            return Relation::MayOverlap;
        }
        for (left, right) in itertools::iproduct!(0..left.roots.len(), 0..right.roots.len()) {
            let (left, right) = (self.sets[a].roots[left], self.sets[b].roots[right]);
            let overlaps = match (self.is_object(left), self.is_object(right)) {
                (true, true) => false,
                (false, false) => true,
                _ => self.may_overlap(left, right),
            };
            if overlaps {
                return Relation::MayOverlap;
            }
        }
        Relation::Apart
    }

    fn tags(&self, access: AccessId) -> &'f Tags {
        &self.function.tags[self.function.accesses[access].tags]
    }

    #[inline]
    pub fn types_differ(&mut self, a: Target, b: Target) -> bool {
        let (a, b) = (a.type_tag, b.type_tag);
        self.types_differ.get(a, b).unwrap_or_else(|| {
            let differ = a != b
                && a.min(b) > 0
                && !self.host.types_may_alias(TypeTag::from_raw(a - 1), TypeTag::from_raw(b - 1));
            self.types_differ.set(a, b, differ)
        })
    }

    /// Whether the two may come from one pointer. It asks the host nothing.
    #[inline]
    pub fn share_a_root(&self, a: Target, b: Target) -> bool {
        a.roots == b.roots
            || self.roots(a.roots).iter().any(|own| self.roots(b.roots).contains(own))
    }

    /// False if neither of the next two tests can tell the accesses apart.
    #[inline]
    pub fn has_more_to_say(a: Target, b: Target) -> bool {
        (a.has_scopes && b.has_scopes) || (a.is_merge && b.is_merge)
    }

    /// The accesses are apart whenever they are in the same iteration of this many outer loops.
    pub fn apart_within(&self, a: AccessId, b: AccessId) -> Option<u32> {
        [(a, b), (b, a)].into_iter().filter_map(|(a, b)| self.excluded_within(a, b)).min()
    }

    /// The same for two merged pointers that the host can tell apart, such as swapped buffers.
    pub fn bases_apart_within(&mut self, a: AccessId, b: AccessId, shared: u32) -> bool {
        let function = self.function;
        let (left, right) = (self.target(a), self.target(b));
        let is_fixed_merge = |target: Target| {
            target.is_merge
                && function.values[target.base]
                    .block
                    .and_then(|block| function.blocks[block].owner)
                    .is_none_or(|owner| {
                        function.loops[owner].depth <= shared
                            && [a, b]
                                .iter()
                                .all(|&access| function.contains(owner, function.block_of(access)))
                    })
        };
        left.base != right.base
            && is_fixed_merge(left)
            && is_fixed_merge(right)
            && !self.may_overlap(left.base, right.base)
    }

    /// Some domain must have `other` promise to stay out of every scope that `member` is in.
    fn excluded_within(&self, member: AccessId, other: AccessId) -> Option<u32> {
        let (scopes, excluded) = (&self.tags(member).member_of, &self.tags(other).apart_from);
        if excluded.is_empty() {
            return None;
        }
        let domain = |scope: ScopeId| self.function.scopes[scope].domain;
        let depths = scopes.iter().filter_map(|&first| {
            scopes.iter().filter(|&&scope| domain(scope) == domain(first)).try_fold(
                0,
                |depth, scope| {
                    excluded
                        .contains(scope)
                        .then(|| self.holds_within(*scope, member, other))?
                        .map(|own| own.max(depth))
                },
            )
        });
        depths.min()
    }

    /// A scope starts afresh at its declaration. The vectoriser declares none, and its scopes
    /// hold only for one run of a loop, so an undeclared one counts within an iteration only.
    fn holds_within(&self, scope: ScopeId, a: AccessId, b: AccessId) -> Option<u32> {
        let function = self.function;
        let blocks = [a, b].map(|access| function.block_of(access));
        let declarations = &function.scopes[scope].declared_in;
        if declarations.is_empty() {
            return Some(function.common_depth(blocks[0], blocks[1]));
        }
        declarations.iter().try_fold(0, |depth, &declaration| {
            let owner = function.blocks[declaration].owner;
            let holds_both =
                owner.is_none_or(|id| blocks.iter().all(|&block| function.contains(id, block)));
            holds_both.then(|| function.depth(owner).max(depth))
        })
    }
}
