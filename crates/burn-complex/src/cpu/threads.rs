//! Shares tasks between the calling thread and `rayon`'s.

use alloc::vec::Vec;

/// Runs `task` on each item, on all cores, with one `state` for each thread.
///
/// Waking a thread takes as long as a small op. So the caller works too, and waits for no thread that has not
/// started, as a parallel iterator or a scope would.
pub(super) fn for_each<T: Send, S>(
    items: Vec<T>,
    state: impl Fn() -> S + Send + Sync,
    task: impl Fn(&mut S, T) + Send + Sync,
) {
    let work = |items: &mut dyn Iterator<Item = T>| {
        let mut own = None;
        items.for_each(|item| task(own.get_or_insert_with(&state), item));
    };
    #[cfg(feature = "std")]
    if items.len() > 1 {
        let helpers = items.len().min(rayon::current_num_threads()) - 1;
        let queue = std::sync::Mutex::new(items.into_iter());
        let share = || work(&mut core::iter::from_fn(|| queue.lock().ok()?.next()));
        return helped::run(helpers, &share);
    }
    work(&mut items.into_iter());
}

#[cfg(feature = "std")]
mod helped {
    use std::any::Any;
    use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
    use std::sync::atomic::{AtomicUsize, Ordering};
    use std::sync::{Arc, Mutex, PoisonError, RwLock};

    /// About as long as a task takes. After that, the caller sleeps.
    const SPINS: usize = 1 << 12;

    /// Offers that no thread has looked at. While all threads are busy elsewhere, more would only pile up.
    static WAITING: AtomicUsize = AtomicUsize::new(0);
    const MOST_WAITING: usize = 1 << 12;

    type Work<'a> = &'a (dyn Fn() + Sync);

    struct Offer {
        /// A helper holds the read lock while it works.
        work: RwLock<Option<Work<'static>>>,
        panic: Mutex<Option<Box<dyn Any + Send>>>,
    }

    impl Offer {
        fn attempt(&self, work: Work<'_>) {
            if let Err(panic) = catch_unwind(AssertUnwindSafe(work)) {
                *self.panic.lock().unwrap_or_else(PoisonError::into_inner) = Some(panic);
            }
        }

        fn accept(&self) {
            if let Ok(offered) = self.work.try_read()
                && let Some(work) = *offered
            {
                self.attempt(work);
            }
        }

        fn withdraw(&self) {
            let soon = (0..SPINS)
                .find_map(|_| self.work.try_write().inspect_err(|_| core::hint::spin_loop()).ok());
            *soon.unwrap_or_else(|| self.work.write().unwrap_or_else(PoisonError::into_inner)) =
                None;
        }
    }

    /// Calls `work` on this thread, and on each of the `helpers` that starts before that call has ended.
    pub fn run(helpers: usize, work: Work<'_>) {
        // SAFETY: helpers reach `work` only under the lock, and it is withdrawn before this returns or unwinds.
        let lasting = unsafe { core::mem::transmute::<Work<'_>, Work<'static>>(work) };
        let offer = Arc::new(Offer { work: RwLock::new(Some(lasting)), panic: Mutex::new(None) });
        offer.attempt(&|| {
            let room = MOST_WAITING.saturating_sub(WAITING.load(Ordering::Relaxed));
            for offer in (0..helpers.min(room)).map(|_| offer.clone()) {
                WAITING.fetch_add(1, Ordering::Relaxed);
                rayon::spawn(move || {
                    WAITING.fetch_sub(1, Ordering::Relaxed);
                    offer.accept();
                });
            }
            work();
        });
        offer.withdraw();
        let panic = offer.panic.lock().unwrap_or_else(PoisonError::into_inner).take();
        if let Some(panic) = panic {
            resume_unwind(panic);
        }
    }
}

#[cfg(all(test, feature = "std"))]
mod tests {
    use super::*;

    #[test]
    fn every_task_has_ended_on_return() {
        for len in (0..2000).map(|round| round % 9) {
            let mut done = vec![false; len];
            let task = |(): &mut (), flag: &mut bool| {
                std::thread::yield_now();
                *flag = true;
            };
            for_each(done.iter_mut().collect(), || (), task);
            assert_eq!(done, vec![true; len]);
        }
    }

    #[test]
    #[should_panic(expected = "task 37")]
    fn a_panic_reaches_the_caller() {
        for_each((0..64).collect(), || (), |(), task| assert!(task != 37, "task {task}"));
    }
}
