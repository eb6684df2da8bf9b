//! The true answer for each pair of accesses: the union of what happens on the inputs.
//!
//! An answer describes each level apart from the others. So among the instances that touch two
//! overlapping ranges, it is enough to find each level's extreme distances and whether 0 occurs.

use super::execute::{Input, Observed, Run, Touch, Unfit, execute};
use super::program::{Action, Program, Site, Storage, Var};
use crate::da_text::{Answer, Dependence, Directions, Kind, Level};

/// Parameters stop growing once this many steps have been executed.
const STEP_BUDGET: usize = 40_000;
const MAX_RADIUS: i128 = 40;
const SHIFTS: [i128; 7] = [0, 8, -8, 16, -24, 40, 4096];

/// The meetings of one ordered pair.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Meetings {
    pub any: bool,
    pub levels: Vec<Option<Level>>,
    pub within_iteration: bool,
}

impl Meetings {
    pub fn new(levels: usize) -> Self {
        Self { levels: vec![None; levels], ..Self::default() }
    }

    pub fn add(&mut self, level: usize, distance: i128) {
        let seen = self.levels[level].get_or_insert(Level::Distance(distance));
        if *seen != Level::Distance(distance) {
            *seen = Level::Directions(seen.directions().union(Directions::of(distance)));
        }
    }

    /// Adds the meetings of every instance in `src` with every other instance in `dst`.
    fn add_all(&mut self, src: &[Touch], dst: &[Touch], same_access: bool) {
        let differ = |s: &Touch, d: &Touch| s.instance != d.instance;
        if !src.iter().any(|s| dst.iter().any(|d| differ(s, d))) {
            return;
        }
        self.any = true;
        let depth = self.levels.len();
        for level in 0..depth {
            let at = |touch: &Touch| i128::from(touch.iteration[level]);
            let span = |touches: &[Touch]| {
                let numbers = touches.iter().map(at);
                numbers.fold((i128::MAX, 0), |(low, high), n| (low.min(n), high.max(n)))
            };
            let ((src_low, src_high), (dst_low, dst_high)) = (span(src), span(dst));
            let (low, high) = (dst_low - src_high, dst_high - src_low);
            // An extreme of 0 may be an instance paired with itself, so 0 is looked for apart.
            for extreme in [low, high].into_iter().filter(|extreme| *extreme != 0) {
                self.add(level, extreme);
            }
            let known = self.levels[level].as_ref().is_some_and(|seen| seen.admits(0));
            let level_with = |s| dst.iter().any(|d| at(s) == at(d) && differ(s, d));
            if !known && low <= 0 && high >= 0 && src.iter().any(level_with) {
                self.add(level, 0);
            }
        }
        if !same_access && !self.within_iteration {
            self.within_iteration = src.iter().any(|s| {
                dst.binary_search_by(|d| d.iteration[..depth].cmp(&s.iteration[..depth])).is_ok()
            });
        }
    }

    pub fn answer(&self, src: &Site, dst: &Site) -> Answer {
        if !self.any {
            return Answer::None;
        }
        Answer::Dependent(Dependence {
            kind: match (writes(src), writes(dst)) {
                (true, true) => Kind::Output,
                (true, false) => Kind::Flow,
                (false, true) => Kind::Anti,
                (false, false) => Kind::Input,
            },
            levels: self.levels.iter().flatten().cloned().collect(),
            loop_independent: self.within_iteration,
        })
    }

    fn reversed(&self) -> Self {
        let reverse = |level: &Level| match level.distance() {
            Some(distance) => Level::Distance(-distance),
            None => {
                let Directions { less, equal, greater } = level.directions();
                Level::Directions(Directions { less: greater, equal, greater: less })
            }
        };
        Self {
            levels: self.levels.iter().map(|level| level.as_ref().map(reverse)).collect(),
            ..*self
        }
    }
}

pub fn writes(site: &Site) -> bool {
    !matches!(site.access.action, Action::Load(_))
}

#[derive(Clone, Debug)]
struct Entry {
    src: usize,
    dst: usize,
    meetings: Meetings,
    /// The magnitude of the parameters that last showed something new.
    changed_at: i128,
}

#[derive(Clone, Debug)]
pub struct Truth {
    entries: Vec<Entry>,
    /// Parameters were enumerated up to this magnitude, or `None` if every value was.
    radius: Option<i128>,
    pub inputs: Vec<Input>,
    pub observed: Observed,
    /// Whether each access touched anything.
    pub live: Vec<bool>,
}

impl Truth {
    /// Tries parameters of growing magnitude, and then, if asked, the limits of their types.
    /// `effort` multiplies the work allowed.
    pub fn enumerate(program: &Program, extremes: bool, effort: usize) -> Result<Self, Unfit> {
        let sites = program.sites();
        let pairs = (0..sites.len()).flat_map(|src| (src..sites.len()).map(move |dst| (src, dst)));
        let entry = |(src, dst): (usize, usize)| Entry {
            src,
            dst,
            meetings: Meetings::new(sites[src].common_levels(&sites[dst])),
            changed_at: 0,
        };
        let mut truth = Self {
            entries: pairs.map(entry).collect(),
            radius: None,
            inputs: Vec::new(),
            observed: Observed::default(),
            live: vec![false; sites.len()],
        };
        let types = || program.parameters.iter().filter_map(|parameter| parameter.ty);
        let exhaustive = types().all(|ty| ty.bits == 8);
        let shifts = match program.storage {
            Storage::Overlapping => &SHIFTS[..],
            _ => &[0],
        };
        let mut steps = 0;
        for radius in 0..=if exhaustive { 255 } else { MAX_RADIUS } {
            for parameters in ring(&program.parameters, radius) {
                for &shift in shifts {
                    let parameters = parameters.clone();
                    steps += truth.add(program, &sites, Input { parameters, shift }, radius)?;
                }
            }
            truth.radius = (!exhaustive).then_some(radius);
            if !exhaustive && steps > STEP_BUDGET * effort {
                break;
            }
        }
        for (index, ty) in types().enumerate().filter(|_| extremes) {
            for (beyond, others) in (-3..=3).zip([2, 5].into_iter().cycle()) {
                let mut parameters = vec![others; program.parameters.len()];
                parameters[index] = ty.wrap(ty.largest() + beyond);
                // A huge bound makes the run too long, and then it shows nothing.
                let _ = truth.add(program, &sites, Input { parameters, shift: 0 }, MAX_RADIUS);
            }
        }
        Ok(truth)
    }

    fn add(
        &mut self,
        program: &Program,
        sites: &[Site],
        input: Input,
        radius: i128,
    ) -> Result<usize, Unfit> {
        let Run { mut touches, steps } = execute(program, &input, &mut self.observed)?;
        self.inputs.push(input);
        if touches.is_empty() {
            return Ok(steps);
        }
        touches.resize(sites.len(), Vec::new());
        for (touches, live) in touches.iter_mut().zip(&mut self.live) {
            touches.sort();
            *live |= !touches.is_empty();
        }
        let range = |touch: &Touch| (touch.start, touch.end, touch.writes);
        let groups: Vec<Vec<&[Touch]>> = touches
            .iter()
            .map(|touches| touches.chunk_by(|a, b| range(a) == range(b)).collect())
            .collect();
        for entry in &mut self.entries {
            let before = entry.meetings.clone();
            let needs_write = writes(&sites[entry.src]) || writes(&sites[entry.dst]);
            let mut rest = &groups[entry.dst][..];
            for src in &groups[entry.src] {
                let Touch { start, end, writes, .. } = src[0];
                while rest.first().is_some_and(|dst| dst[0].end <= start) {
                    rest = &rest[1..];
                }
                for dst in rest.iter().take_while(|dst| dst[0].start < end) {
                    if dst[0].end > start && (writes || dst[0].writes || !needs_write) {
                        entry.meetings.add_all(src, dst, entry.src == entry.dst);
                    }
                }
            }
            if entry.meetings != before {
                entry.changed_at = radius;
            }
        }
        Ok(steps)
    }

    fn entry(&self, src: usize, dst: usize) -> &Entry {
        let key = (src.min(dst), src.max(dst));
        let entry = self.entries.iter().find(|entry| (entry.src, entry.dst) == key);
        entry.expect("both are accesses of the program")
    }

    pub fn meetings(&self, src: usize, dst: usize) -> Meetings {
        let meetings = &self.entry(src, dst).meetings;
        if src <= dst { meetings.clone() } else { meetings.reversed() }
    }

    pub fn percent_dependent(&self) -> usize {
        100 * self.entries.iter().filter(|entry| entry.meetings.any).count() / self.entries.len()
    }

    /// Whether the last quarter of the magnitudes, and at least two, showed nothing new.
    pub fn is_stable(&self, src: usize, dst: usize) -> bool {
        let changed_at = self.entry(src, dst).changed_at;
        self.radius.is_none_or(|radius| radius - changed_at >= (radius / 4).max(2))
    }
}

/// All the values of the parameters whose greatest magnitude is `radius`.
fn ring(parameters: &[Var], radius: i128) -> Vec<Vec<i128>> {
    let mut found = Vec::new();
    extend(parameters, radius, &mut Vec::new(), &mut found);
    found
}

fn extend(rest: &[Var], radius: i128, chosen: &mut Vec<i128>, found: &mut Vec<Vec<i128>>) {
    let on_ring = radius == 0 || chosen.iter().any(|value| value.abs() == radius);
    let Some((parameter, rest)) = rest.split_first() else {
        found.extend(on_ring.then(|| chosen.clone()));
        return;
    };
    for value in -radius..=radius {
        let fits = parameter.ty.is_some_and(|ty| ty.wrap(value) == value);
        if fits && (on_ring || !rest.is_empty() || value.abs() == radius) {
            chosen.push(value);
            extend(rest, radius, chosen, found);
            chosen.pop();
        }
    }
}
