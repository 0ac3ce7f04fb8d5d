package scratch

import (
	"os"

	"golang.org/x/sys/windows"
)

func openUncached(path string) (file *os.File, direct bool, err error) {
	file, err = open(path, windows.GENERIC_READ|windows.GENERIC_WRITE, windows.CREATE_NEW, windows.FILE_FLAG_DELETE_ON_CLOSE)
	return file, true, err
}

// another opens the file again, since reads on one handle take turns.
func another(file *os.File) (*os.File, error) {
	return open(file.Name(), windows.GENERIC_READ, windows.OPEN_EXISTING, 0)
}

func open(path string, access, creation, flags uint32) (*os.File, error) {
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return nil, err
	}
	const shared = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE
	handle, err := windows.CreateFile(name, access, shared, nil, creation, flags|windows.FILE_FLAG_NO_BUFFERING, 0)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(handle), path), nil
}
