//! Code for a number of rows that is known at compile time.

/// Evaluates a block in which the constant `N` is a number of rows from 1 to 6, so that its loops
/// unroll. Any greater number counts as 6.
#[doc(hidden)]
#[macro_export]
macro_rules! with_row_count {
    ($rows:expr, |$n:ident| $body:block) => {
        $crate::with_row_count!($rows, $n, $body, 1 => 1, 2 => 2, 3 => 3, 4 => 4, 5 => 5, _ => 6)
    };
    ($rows:expr, $n:ident, $body:block, $($case:pat => $count:literal),*) => {
        match $rows {
            $($case => {
                const $n: usize = $count;
                $body
            })*
        }
    };
}
