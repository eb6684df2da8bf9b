//! Serves `Result::depends`: one function's model, kept from question to question.

use rust_pass::model::EffectId;
use rust_pass::{Analysis, Answer};

use crate::ffi::{self, LevelFacts, Reply, ReplyKind};
use crate::host::Subject;
use crate::ir::Value;
use crate::reader::Detail;
use rust_pass::faults::contain;

self_cell::self_cell!(
    struct Model {
        owner: Subject<'static>,
        #[not_covariant]
        dependent: Analysis,
    }
);

pub struct Session {
    host: &'static ffi::Host,
    budget: u64,
    /// Most clients ask only about loops, so the rest is read when one does not.
    detail: Option<Detail>,
    /// Absent after a fault, when every answer is "confused".
    model: Option<Model>,
    /// Clients ask about one source many times in a row.
    latest: Option<(Value, EffectId)>,
    levels: Vec<LevelFacts>,
}

/// # Safety
/// The host must outlive the session, and the function must not change meanwhile.
pub unsafe fn open_session(host: &ffi::Host, budget: u64) -> Box<Session> {
    let host = unsafe { &*std::ptr::from_ref(host) };
    Box::new(Session { host, budget, detail: None, model: None, latest: None, levels: Vec::new() })
}

fn warn(fault: &str) {
    eprintln!(
        "myAnalysis: warning: internal error, so this function's answers are 'confused'; please report it: {fault}"
    );
}

#[inline]
fn reply(answer: &Answer, levels: &mut Vec<LevelFacts>) -> Reply {
    let (kind, vector) = match answer {
        Answer::Independent => {
            return Reply { kind: ReplyKind::Independent, same_iteration: false };
        }
        Answer::Unknown(_, None) => {
            return Reply { kind: ReplyKind::Confused, same_iteration: true };
        }
        Answer::Dependent(vector) => (ReplyKind::Exact, vector),
        Answer::Unknown(_, Some(vector)) => (ReplyKind::Covering, vector),
    };
    levels.clear();
    levels.extend(vector.levels.iter().map(|level| LevelFacts {
        directions: level.directions.bits(),
        has_distance: level.distance.is_some(),
        distance: level.distance.unwrap_or_default(),
    }));
    Reply { kind, same_iteration: vector.same_iteration }
}

impl Session {
    pub fn depends(&mut self, src: &ffi::Value, dst: &ffi::Value) -> Reply {
        let reply = contain(|| self.ask(src, dst).or_else(|| self.read_more(src, dst)))
            .unwrap_or_else(|fault| {
                warn(&fault);
                (self.model, self.detail) = (None, Some(Detail::Addresses));
                None
            });
        reply.unwrap_or(Reply { kind: ReplyKind::NotModelled, same_iteration: false })
    }

    #[inline]
    fn ask(&mut self, src: &ffi::Value, dst: &ffi::Value) -> Option<Reply> {
        self.model.as_mut()?.with_dependent_mut(|subject, analysis| {
            let effect = |instruction: &ffi::Value| {
                subject.handles.effect_ids.get(&instruction.into()).copied()
            };
            let src = match self.latest {
                Some((known, id)) if known == src.into() => id,
                _ => self.latest.insert((src.into(), effect(src)?)).1,
            };
            Some(reply(&analysis.depends(src, effect(dst)?), &mut self.levels))
        })
    }

    #[cold]
    fn read_more(&mut self, src: &ffi::Value, dst: &ffi::Value) -> Option<Reply> {
        let in_loop = |instruction| {
            !self.host.blockFacts(Value::from(instruction).parent().cxx()).owner.is_null()
        };
        let needed = if in_loop(src) && in_loop(dst) { Detail::Loops } else { Detail::Addresses };
        if self.detail >= Some(needed) {
            return None;
        }
        (self.detail, self.latest) = (Some(needed), None);
        self.model = Some(Model::new(Subject::read(self.host, needed), |subject| {
            Analysis::new(&subject.function, subject, self.budget)
        }));
        self.ask(src, dst)
    }

    pub fn levels(&self) -> &[LevelFacts] {
        &self.levels
    }
}
