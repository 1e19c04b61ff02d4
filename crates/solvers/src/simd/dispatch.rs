//! Choosing the instruction set at run time.

/// Plain arithmetic, for any processor.
#[derive(Clone, Copy)]
pub(crate) struct Portable;

/// Makes a closure `FnOnce` alone. Any other is called through a shim that may not be inlined.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub(crate) fn once<T, F: FnOnce() -> T>(work: F) -> F {
    work
}

/// Evaluates an expression with the best [`Simd`] that this processor has.
macro_rules! vectorized {
    (|$simd:ident| $body:expr) => {{
        #[cfg(target_arch = "x86_64")]
        let value = match pulp::x86::V3::try_new() {
            Some($simd) => $simd.vectorize($crate::simd::once(
                #[inline(always)]
                || $body,
            )),
            None => {
                let $simd = $crate::simd::Portable;
                $body
            }
        };
        #[cfg(not(target_arch = "x86_64"))]
        let value = {
            let $simd = $crate::simd::Portable;
            $body
        };
        value
    }};
}
pub(crate) use vectorized;
