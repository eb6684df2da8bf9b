//! Tells an LTO link how many places all iterations of a loop wrote, before passes deleted stores.

use rust_pass::shared_stores;

use crate::ffi;
use crate::host::Subject;
use crate::ir::Value;
use crate::loops::Latches;
use crate::metadata::Module;
use crate::reader::Detail;
use rust_pass::driver::marks::SHARED_STORES;

pub fn is_for_lto(function: &ffi::Value) -> bool {
    Module::of(Value::from(function)).is_for_lto()
}

pub fn count_shared_stores(host: &ffi::Host) {
    let Subject { function, handles, .. } = Subject::read(host, Detail::Loops);
    let module = Module::of(Value::from(host.function()));
    let latches = Latches::find(&function, &handles);
    for (id, count) in shared_stores::counts(&function).into_iter_enumerated() {
        let mark =
            || module.node(&[module.string(SHARED_STORES), module.integer(32, count.into())]);
        // To give a loop its first properties, or one latch those of another, could change the code.
        if count > function.loops[id].shared_stores && latches[id].have_one_node() {
            latches[id].edit(module, |properties| {
                properties.retain(|own| own.key().as_deref() != Some(SHARED_STORES));
                properties.push(mark());
            });
        }
    }
}
