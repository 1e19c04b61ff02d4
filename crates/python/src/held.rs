//! Sole use of an object for one call, and an error that says who has it otherwise.

use std::cell::RefCell;
use std::ops::{Deref, DerefMut};

use pyo3::PyClass;
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use pyo3::pyclass::boolean_struct::False;

thread_local! {
    /// The addresses of the objects that calls on this thread hold.
    static HELD_HERE: RefCell<Vec<usize>> = const { RefCell::new(Vec::new()) };
}

/// The receiver of a method, in place of `&mut self`, whose failure is only "Already borrowed".
pub struct Held<'py, T: PyClass<Frozen = False>>(PyRefMut<'py, T>);

impl<'py, T: PyClass<Frozen = False>> TryFrom<&Bound<'py, T>> for Held<'py, T> {
    type Error = PyErr;

    fn try_from(object: &Bound<'py, T>) -> PyResult<Self> {
        let address = object.as_ptr().addr();
        if let Ok(borrowed) = object.try_borrow_mut() {
            HELD_HERE.with_borrow_mut(|held| held.push(address));
            return Ok(Self(borrowed));
        }
        let cause = if HELD_HERE.with_borrow(|held| held.contains(&address)) {
            "cannot be used inside its own call, such as from the function given to `edit` or \
             from a solver or constraint; read what you need before that call"
        } else {
            "is in use by another thread; wait for that call to return, or give each thread a copy"
        };
        Err(PyRuntimeError::new_err(format!("this {} {cause}", <T as PyClass>::NAME)))
    }
}

impl<T: PyClass<Frozen = False>> Drop for Held<'_, T> {
    fn drop(&mut self) {
        let address = self.0.as_ptr().addr();
        HELD_HERE.with_borrow_mut(|held| held.retain(|&other| other != address));
    }
}

impl<T: PyClass<Frozen = False>> Deref for Held<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T: PyClass<Frozen = False>> DerefMut for Held<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}
