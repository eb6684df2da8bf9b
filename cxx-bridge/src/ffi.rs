//! All that crosses between Rust and C++. `cpp/Bridge.h` documents the C++ side.

use crate::directives::markers::{lower_markers, marked_functions};
use crate::directives::pragma::read_pragma;
use crate::directives::tidy::redirect_impossible_defaults;
use crate::directives::{
    asks_for_a_report, has_directives, report_lost_directives, settle_directives,
};
use crate::embed::embed_bitcode;
use crate::flags::{Options, flag_options, option_definitions, set_flag};
use crate::optimiser::{has_promising_nests, optimise};
use crate::placement::{is_nest_function, place_nest_functions};
use crate::plugin::require_host_major;
use crate::session::{Session, open_session};
use crate::shared_stores::{count_shared_stores, is_for_lto};
use crate::verdicts::{Notes, new_notes};

pub use self::bridge::*;

#[allow(clippy::missing_safety_doc, reason = "cxx keeps no documentation on what it generates")]
#[cxx::bridge(namespace = "myanalysis::bridge")]
mod bridge {
    enum ValueKind {
        Instruction,
        Expression,
        Integer,
        Null,
        Undefined,
        Other,
    }

    enum TypeKind {
        Integer,
        Pointer,
        Vector,
        Other,
    }

    /// What the C API cannot tell of a value, or not on every major.
    struct ValueFacts {
        kind: ValueKind,
        type_kind: TypeKind,
        /// An integer's bits, a pointer's offset bits, or a vector's lanes.
        width: u32,
        no_signed_wrap: bool,
        no_unsigned_wrap: bool,
        reassociate: bool,
        disjoint: bool,
        non_negative: bool,
        in_bounds: bool,
    }

    struct CallFacts {
        reads: bool,
        writes: bool,
        returns: bool,
    }

    struct FloatFacts {
        is_float: bool,
        reassociates: bool,
        contracts: bool,
        ignores_sign_of_zero: bool,
        approximates: bool,
    }

    /// The addresses of metadata nodes, or 0.
    #[derive(Clone, Copy, PartialEq, Eq, Hash)]
    struct AliasTags {
        type_tag: usize,
        member_of: usize,
        apart_from: usize,
    }

    struct AliasScope {
        scope: usize,
        domain: usize,
    }

    /// Loops are named by their headers.
    struct BlockFacts {
        owner: *const BasicBlock,
        dominator: *const BasicBlock,
    }

    struct LoopFacts {
        header: *const BasicBlock,
        depth: u32,
        must_progress: bool,
        vectorised: bool,
        peeled: bool,
        transformed: bool,
        judged: bool,
        shared_stores: u32,
    }

    /// Line 0 means that there is no location.
    #[derive(Clone)]
    struct Place {
        file: String,
        line: u32,
        column: u32,
        inlined_at: usize,
    }

    /// The name is empty if no variable holds the value.
    struct VariableFacts {
        name: String,
        debug_type: usize,
        is_address: bool,
    }

    enum Whence {
        InsideTheLoop,
        Elsewhere,
        Lost,
    }

    enum LayoutKind {
        Scalar,
        Pointer,
        Reference,
        Array,
        Record,
    }

    struct MemberFacts {
        name: String,
        offset: u64,
        debug_type: usize,
    }

    struct TypeFacts {
        kind: LayoutKind,
        bytes: u64,
        element: usize,
        /// Negative where a length is not fixed.
        lengths: Vec<i64>,
        members: Vec<MemberFacts>,
    }

    struct Argument<'a> {
        key: &'a str,
        text: &'a str,
        /// It goes in the record but not in the message.
        is_extra: bool,
    }

    enum NoticeKind {
        Applied,
        Missed,
        Refused,
    }

    struct TargetFacts {
        vector_bytes: u32,
        vector_registers: u32,
    }

    struct Marked {
        function: *mut Value,
    }

    /// `myAnalysis/Directives.h` has its twin, for clang.
    #[derive(Default)]
    struct Reading {
        marker: String,
        goes_before_loop: bool,
        goes_before_block: bool,
        mistake: String,
        token: usize,
        replacement: String,
    }

    struct OptionDefinition {
        flag: String,
        values: String,
        help: String,
    }

    enum ReplyKind {
        Independent,
        Confused,
        /// The model does not hold one of the instructions.
        NotModelled,
        Exact,
        Covering,
    }

    struct Reply {
        kind: ReplyKind,
        same_iteration: bool,
    }

    #[derive(Clone, Copy)]
    struct LevelFacts {
        directions: u8,
        has_distance: bool,
        distance: i64,
    }

    #[namespace = "llvm"]
    unsafe extern "C++" {
        type Value;
        type BasicBlock;
        type Module;
    }

    unsafe extern "C++" {
        include!("Bridge.h");

        type Host;
        fn function(self: &Host) -> &Value;
        fn isOptimised(self: &Host) -> bool;
        fn loops(self: &Host) -> Vec<LoopFacts>;
        fn blockFacts(self: &Host, block: &BasicBlock) -> BlockFacts;
        fn valueFacts(self: &Host, value: &Value) -> ValueFacts;
        fn storeSize(self: &Host, value: &Value) -> u64;
        fn allocationSize(self: &Host, value: &Value) -> u64;
        fn offsetScales(
            self: &Host,
            offset: &Value,
            scales: &mut [i64],
            constant: &mut i64,
        ) -> bool;
        fn mayOverlap(self: &Host, a: &Value, b: &Value) -> bool;
        fn typesMayAlias(self: &Host, a: usize, b: usize) -> bool;
        fn mayReturnTwice(self: &Host) -> bool;
        fn mostRepeats(self: &Host, header: &BasicBlock) -> u64;
        fn canAlwaysLoad(self: &Host, load: &Value) -> bool;
        fn canAllocate(self: &Host) -> bool;
        fn hasVectorVariant(self: &Host, call: &Value) -> bool;
        fn targetFacts(self: &Host) -> TargetFacts;
        fn remarkOnNest(self: &Host, header: &BasicBlock, kind: NoticeKind, arguments: &[Argument]);

        fn isObject(pointer: &Value) -> bool;
        fn returnedArgument(call: &Value) -> *const Value;
        fn isNeverPoison(value: &Value) -> bool;
        fn callFacts(instruction: &Value) -> CallFacts;
        fn isTiedToItsPlace(call: &Value) -> bool;
        fn floatFacts(value: &Value) -> FloatFacts;
        fn isSameOperation(a: &Value, b: &Value) -> bool;
        unsafe fn attributeName(attribute: usize) -> String;
        fn switchCases(terminator: &Value) -> Vec<i64>;
        fn aliasTags(instruction: &Value) -> AliasTags;
        unsafe fn aliasScopes(list: usize) -> Vec<AliasScope>;
        fn declaredScopes(declaration: &Value) -> usize;

        type Reporter;
        fn place(instruction: &Value) -> Place;
        unsafe fn typeFacts(debug_type: usize) -> TypeFacts;
        fn demangled(name: &[u8]) -> String;
        fn loopPlace(self: &Reporter, header: &BasicBlock, may_guess: bool) -> Place;
        fn variable(self: &Reporter, value: &Value) -> VariableFacts;
        fn operandText(self: &Reporter, value: &Value) -> String;
        fn remark(self: &Reporter, header: &BasicBlock, name: &str, arguments: &[Argument]);
        fn hasListener(self: &Reporter) -> bool;
        fn print(self: &Reporter, line: &str);
        fn isAsWritten(self: &Reporter) -> bool;
        fn whence(self: &Reporter, store: &Value, header: &BasicBlock) -> Whence;

        type AsWritten;
        fn asWritten(optimised: &Value) -> UniquePtr<AsWritten>;
        fn host(self: &AsWritten) -> &Host;
        fn reporter(self: &AsWritten) -> &Reporter;

        fn distinctNode(like: &Value, names_itself: bool) -> &Value;
        fn isTuple(value: &Value) -> bool;
        unsafe fn eraseList(module: *mut Module, name: &str);
        fn withoutCasts(pointer: &Value) -> &Value;
        fn splitEdge<'a>(source: &'a BasicBlock, target: &BasicBlock) -> &'a BasicBlock;
        fn insertPhi<'a>(block: &'a BasicBlock, like: &Value) -> &'a Value;
        fn copyFlags(to: &Value, from: &Value);
        fn dropPromises(instruction: &Value, is_moved: bool);
        fn promiseNoAccess(call: &Value);
        fn describeAsPartOf(part: &Value, whole: &Value);
        fn joinFunclet(call: &Value);
        fn cloneFunction(function: &Value) -> &Value;
        fn setPrologue(function: &Value, code: &[u8]);
        fn verify(function: &Value) -> String;
        fn eraseUnreachable(function: &Value);
        fn notify(function: &Value, kind: NoticeKind, place: &Place, arguments: &[Argument]);
    }

    extern "Rust" {
        type Options;
        fn option_definitions() -> Vec<OptionDefinition>;
        /// These return an error message, or nothing.
        fn set_flag(assignment: &[u8]) -> String;
        fn set_parameters(self: &mut Options, parameters: &[u8]) -> String;
        fn flag_options() -> Box<Options>;
        fn budget(self: &Options) -> u64;
        fn runs_before_vectorizer(self: &Options) -> bool;
        fn optimises_at(self: &Options, level: u32) -> bool;
        fn runs_at(self: &Options, level: u32) -> bool;
        fn answers_for_llvm(self: &Options) -> bool;
        fn then(self: &Options) -> &[String];
        fn embeds_bitcode(self: &Options) -> bool;
        fn runs_on(self: &Options, function: &Value) -> bool;

        type Session;
        /// The host must outlive the session, and the function must not change meanwhile.
        unsafe fn open_session(host: &Host, budget: u64) -> Box<Session>;
        fn depends(self: &mut Session, src: &Value, dst: &Value) -> Reply;
        /// Those of the latest reply.
        fn levels(self: &Session) -> &[LevelFacts];

        type Notes;
        fn new_notes() -> Box<Notes>;
        fn cover(self: &Notes, function: &Value) -> bool;
        fn take(
            self: &mut Notes,
            host: &Host,
            reporter: &Reporter,
            options: &Options,
            speaks: bool,
        );
        fn report(self: &mut Notes, host: &Host, reporter: &Reporter, options: &Options);

        fn read_pragma(tokens: &[String], place: &Place) -> Reading;
        unsafe fn marked_functions(module: *const Module) -> Vec<Marked>;
        fn lower_markers(host: &Host, options: &Options);
        unsafe fn asks_for_a_report(module: *const Module) -> bool;
        fn is_for_lto(function: &Value) -> bool;
        fn count_shared_stores(host: &Host);
        fn has_directives(function: &Value) -> bool;
        fn redirect_impossible_defaults(function: &Value);
        fn settle_directives(host: &Host, reporter: &Reporter, options: &Options);
        unsafe fn report_lost_directives(module: *mut Module);

        fn has_promising_nests(host: &Host, options: &Options) -> bool;
        fn optimise(host: &Host, reporter: &Reporter, options: &Options);

        fn is_nest_function(function: &Value) -> bool;
        unsafe fn place_nest_functions(module: *mut Module) -> bool;

        unsafe fn embed_bitcode(module: *mut Module);
        fn require_host_major(built_for: &str);
    }
}
