package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// user runs the binary in a folder that anyone can use. As root the tests run
// it as nobody, who is then not the files' owner.
type user struct {
	*testing.T
	dir string
}

func newUser(t *testing.T) user {
	dir, err := os.MkdirTemp("", "alluvia-test-")
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	self, selfErr := os.ReadFile("/proc/self/exe")
	u := user{t, dir}
	u.check(errors.Join(err, selfErr, os.Chmod(dir, 0o777), os.Mkdir(u.path("in"), 0o755)))
	// No process may be forked while the copy is open for writing, or it could not be run.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	u.check(os.WriteFile(u.path("alluvia"), self, 0o755))
	return u
}

func (u user) path(name string) string { return filepath.Join(u.dir, name) }

func (u user) check(err error) {
	u.Helper()
	if err != nil {
		u.Fatal(err)
	}
}

func (u user) write(name, content string, age time.Duration) {
	u.check(errors.Join(os.WriteFile(u.path(name), []byte(content), 0o644), os.Chtimes(u.path(name), time.Time{}, time.Now().Add(-age))))
}

// expect runs a shell command, and checks its exit status and its output.
func (u user) expect(asOwner bool, command string, status int, words ...string) {
	u.Helper()
	cmd := exec.CommandContext(u.Context(), "/bin/sh", "-c", command)
	cmd.Dir, cmd.Env = u.dir, []string{"PATH=" + u.dir}
	if !asOwner && os.Geteuid() == 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
	}
	out, err := cmd.CombinedOutput()
	for _, word := range words {
		if cmd.ProcessState.ExitCode() != status || !strings.Contains(string(out), word) {
			u.Fatalf("%s: %v, want status %d and %q:\n%s", command, err, status, word, out)
		}
	}
}

func TestOwnerSeesAnOpenWriter(t *testing.T) {
	u := newUser(t)
	u.write("in/a.csv", "id\n1\n", time.Hour)
	u.write("in/b.csv", "id\n2\n3", time.Hour)
	u.check(syscall.Mkfifo(u.path("in/pipe.csv"), 0o644))
	writer, err := os.OpenFile(u.path("in/b.csv"), os.O_WRONLY|os.O_APPEND, 0)
	u.check(err)
	u.expect(true, "alluvia run in table --json", 0, `"filesLoaded":1,`, `"filesWaiting":1,`, `"special":1`)
	u.expect(true, "alluvia files table", 0, "open for writing")
	_, err = writer.WriteString("0\n")
	u.check(errors.Join(err, writer.Close()))
	u.expect(true, "alluvia run in table && alluvia head table --json", 0, `"id":30,`)
}

// One who is not the owner gets no lease, so only the settle time holds a file back.
func TestNonOwnerWaitsForAGrowingFile(t *testing.T) {
	u := newUser(t)
	u.write("in/a.csv", "id\n1\n", 0)
	u.write("in/b.csv", "id\n2", 0)
	writer, err := os.OpenFile(u.path("in/b.csv"), os.O_WRONLY|os.O_APPEND, 0)
	u.check(err)
	stop, stopped := make(chan bool), make(chan error)
	go func() {
		for {
			select {
			case <-stop:
				stopped <- writer.Close()
				return
			case <-time.After(20 * time.Millisecond):
				_, _ = writer.WriteString("\n")
			}
		}
	}()
	u.expect(false, "alluvia run in table --json", 0, `"filesLoaded":1,`, `"filesWaiting":1,`)
	close(stop)
	u.check(<-stopped)
	u.expect(false, "alluvia run in table --json", 0, `"filesLoaded":1,`, `"filesWaiting":0,`)
}

func TestNothingWritableButTheTable(t *testing.T) {
	u := newUser(t)
	u.write("in/a.csv", "id\n1\n", time.Hour)
	u.check(os.Mkdir(u.path("locked"), 0o555))
	u.expect(false, "TMPDIR=locked alluvia run in table", 0, "Loaded 1 file")
	u.expect(false, "TMPDIR=locked HOME=$PWD/locked alluvia run in table", 0, "keeps no cache", "Nothing new")
}

func TestDeniedOrFullLosesNothing(t *testing.T) {
	u := newUser(t)
	u.write("in/a.csv", "id\n1\n", time.Hour)
	u.check(errors.Join(os.Chmod(u.path("in/a.csv"), 0), os.Mkdir(u.path("locked"), 0o555)))
	u.expect(false, "alluvia run in table", 1, "in/a.csv: permission denied", "give this user access")
	u.check(os.Chmod(u.path("in/a.csv"), 0o644))
	u.expect(false, "alluvia run in locked/table", 1, "locked/table: permission denied")

	var rows strings.Builder
	for i := range 200_000 {
		rows.WriteString(time.Duration(i*7919).String() + "\n")
	}
	u.write("in/b.csv", "id\n"+rows.String(), time.Hour)
	u.expect(false, "ulimit -f 400; alluvia run in table", 1, "table/part-", "file too large")
	if left, _ := os.ReadDir(u.path("table")); len(left) > 0 {
		t.Fatalf("the failed run left %v", left)
	}
	u.expect(false, "alluvia run in table && alluvia verify table", 0, "200,001 rows", "OK")
}
