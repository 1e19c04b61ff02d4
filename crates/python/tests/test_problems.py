import pickle

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal

from linkwork import Group, Problem, Simulation


@pytest.mark.parametrize("solver", ["auto", "newton", "pgs", "admm", "lemke"])
@pytest.mark.parametrize("matrix", [np.asfortranarray, scipy.sparse.csr_array])
def test_an_asymmetric_lcp(solver, matrix):
    solution = Problem.lcp(matrix([[2, 1], [0, 2]]), [-5, -2]).solve(solver, tolerance=1e-10)
    assert solution.converged and len(solution.history) > 0
    assert_allclose(solution.impulses, [2, 1])


def test_friction_opposes_the_slip():
    groups = [Group("cone", 3, friction=(0.5, 0, 0))]
    problem = Problem(np.eye(3), [-2, 3, 4], groups)
    assert problem.groups == groups and problem.M is None
    assert_allclose(problem.solve().impulses, [2, -0.6, -0.8], atol=1e-7)
    assert_allclose(problem.project([2, 3, 4]), [2, 0.6, 0.8])
    with pytest.raises(TypeError, match="linkwork.Group"):
        Problem(np.eye(3), [-2, 3, 4], [("cone", 3)])


def test_a_steps_problem_survives_every_file(crate, tmp_path):
    sim = Simulation(crate)
    sim.step()
    problem = sim.last_problem()
    assert problem.residual(problem.warm_start) < 1e-6 < problem.residual(np.zeros(len(problem)))
    problem.save(tmp_path / "step.problem")
    for copy in [Problem.load(tmp_path / "step.problem"), pickle.loads(pickle.dumps(problem))]:
        assert_array_equal(copy.W.toarray(), problem.W.toarray())
        assert_array_equal(copy.warm_start, problem.warm_start)
    for form in ["local", "global"]:
        problem.save_fclib(tmp_path / "step.hdf5", form)
        copy = Problem.load(tmp_path / "step.hdf5")
        solution = copy.solve()
        assert solution.residual == copy.fclib_error(solution.impulses) <= 1e-8
        assert_allclose(solution.impulses[::3].sum(), 3 * 9.81 / 240)


def test_the_hdf5_library_reads_our_files_and_we_read_its(tmp_path):
    import h5py

    w, path = np.array([[2.0, 1, 0], [0, 1, 0], [0, 0, 1]]), tmp_path / "p.hdf5"
    Problem(w, [-3, 4, 0], [Group("cone", 3, friction=(0.5, 0, 0))]).save_fclib(path)
    with h5py.File(path, "r+") as file:
        stored = file["fclib_local/W"]
        assert stored["nz"][0] == -1
        assert_array_equal(scipy.sparse.csc_array(tuple(stored[k][:] for k in "xip")).toarray(), w)
        del file["fclib_local/vectors/q"]
        file.create_dataset("fclib_local/vectors/q", data=[-6, 8, 0], compression="gzip")
    assert_allclose(Problem.load(path).solve().impulses, [4, -2, 0], atol=1e-6)

    with h5py.File(path, "r+") as file:
        del file["fclib_local/vectors/q"]
        file.create_dataset("fclib_local/vectors/q", data=[-6, 8, 0], dtype="f2")
    with pytest.raises(ValueError, match="vectors/q: holds"):
        Problem.load(path)

    for compression in [None, "gzip"]:
        with h5py.File(path, "r+") as file:
            del file["fclib_local/vectors/q"]
            file.create_dataset("fclib_local/vectors/q", (3 << 40,), "f8", compression=compression)
        with pytest.raises(ValueError, match="vectors/q: claims"):
            Problem.load(path)


@pytest.mark.parametrize("factorization", ["auto", "tiles", "faer", "dense"])
def test_each_factorization_solves_an_lcp(factorization):
    problem = Problem.lcp([[2, 1], [0, 2]], [-5, -2])
    assert_allclose(problem.solve("newton", factorization=factorization).impulses, [2, 1])
    with pytest.raises(ValueError, match="factors no matrix"):
        problem.solve("pgs", factorization="dense")


def test_convex_friction_lifts_a_sliding_contact():
    problem = Problem(np.eye(3), [-2, 2.4, 3.2], [Group("convex-cone", 3, friction=(0.5, 0, 0))])
    assert_allclose(problem.solve("admm").impulses, [3.2, -0.96, -1.28], atol=1e-6)
    assert pickle.loads(pickle.dumps(problem)).groups == problem.groups
