//! A value that is made off the window's thread.

use std::sync::mpsc::{self, Receiver};
use std::thread::{self, JoinHandle};

use super::Waker;

pub struct Background<T> {
    result: Receiver<T>,
    thread: Option<JoinHandle<()>>,
}

impl<T: Send + 'static> Background<T> {
    pub fn start(wake: Waker, make: impl FnOnce() -> T + Send + 'static) -> Self {
        let (sender, result) = mpsc::channel();
        let thread = thread::spawn(move || {
            // Nobody listens once the window has closed.
            let _ = sender.send(make());
            wake();
        });
        Self { result, thread: Some(thread) }
    }

    /// For work that calls no driver and may never return, so that nobody waits for it.
    pub fn detached(wake: Waker, make: impl FnOnce() -> T + Send + 'static) -> Self {
        let mut started = Self::start(wake, make);
        started.thread = None;
        started
    }

    pub fn is_finished(&self) -> bool {
        self.thread.as_ref().is_none_or(JoinHandle::is_finished)
    }

    pub fn wait(self) -> Option<T> {
        self.result.recv().ok()
    }

    /// The value, once, when it is ready.
    pub fn take(&self) -> Option<T> {
        self.result.try_recv().ok()
    }
}

impl<T> Drop for Background<T> {
    fn drop(&mut self) {
        // A driver may crash if the process ends while it is compiling, and an export would be lost.
        if let Some(thread) = self.thread.take() {
            let _ = thread.join();
        }
    }
}
