//! Spreads independent jobs over all cores.

use std::sync::Mutex;
use std::thread;

/// The results are in the order of the jobs.
pub fn map<Job: Send, Output: Send>(
    jobs: impl Iterator<Item = Job> + Send,
    work: impl Fn(Job) -> Output + Sync,
) -> Vec<Output> {
    let (jobs, done) = (Mutex::new(jobs.enumerate()), Mutex::new(Vec::new()));
    let next_job = || jobs.lock().expect("no worker panics").next();
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(|| {
                while let Some((place, job)) = next_job() {
                    let output = work(job);
                    done.lock().expect("no worker panics").push((place, output));
                }
            });
        }
    });
    let mut done = done.into_inner().expect("no worker panics");
    done.sort_by_key(|&(place, _)| place);
    done.into_iter().map(|(_, output)| output).collect()
}
