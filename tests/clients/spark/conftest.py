from s3_fixtures import minio, path, prefix, proxy  # noqa: F401
