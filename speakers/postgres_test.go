package speakers

import (
	"database/sql"
	"net/url"
	"slices"
	"strings"
	"testing"
)

// createPostgresDatabase returns the URL of a new database, with the default search path of "$user", public.
func createPostgresDatabase(t *testing.T) *url.URL {
	t.Helper()
	address := must(url.Parse(postgresLocation(t)))
	admin, query := must(sql.Open("pgx", address.String())), address.Query()
	name := query.Get("search_path")
	must(admin.Exec("CREATE DATABASE " + name))
	t.Cleanup(func() {
		must(admin.Exec("DROP DATABASE " + name + " WITH (FORCE)"))
		check(t, admin.Close())
	})
	query.Del("search_path")
	address.Path, address.RawQuery = "/"+name, query.Encode()
	return address
}

func TestANewSchemaDoesNotHideTheStore(t *testing.T) {
	address := createPostgresDatabase(t)
	createReleasedStore(t, address.String())
	db := must(sql.Open("pgx", address.String()))
	defer db.Close()
	must(db.Exec(`CREATE SCHEMA AUTHORIZATION CURRENT_USER`))
	expectReleasedSpeakers(t, openAt(t, address.String(), Options{}))
	var schemas string
	check(t, db.QueryRow(`SELECT string_agg(DISTINCT schemaname, ',') FROM pg_tables WHERE tablename LIKE 'timbre%'`).Scan(&schemas))
	if schemas != "public" {
		t.Errorf("the tables are in the schemas %s", schemas)
	}

	// This is the second store that release 0.1.0 would have made.
	enrol(t, newStore(t, address.String()+"&search_path="+url.QueryEscape(`"$user"`)), "hider", clipOf(1, 0))
	if _, err := Open(t.Context(), address.String(), Options{}); err == nil || !strings.Contains(err.Error(), "schema public") {
		t.Errorf("two stores give the error %v", err)
	}
	chosen := openAt(t, address.String()+"&search_path=public", Options{})
	if names := namesIn(t, chosen, Page{}); !slices.Equal(names, []string{"ann", "李"}) {
		t.Errorf("the chosen store holds %q", names)
	}
}
