"""Secrets in commands, in cookies and under other languages' names."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from amberdex_pipeline.formats.transcripts.failures import error_lines, short_command
from amberdex_pipeline.redaction import redact

# In each of these, § stands for the secret. It goes even if it is a plain word.
COMMANDS = r"""
mysql -u root -p§ shop
/usr/bin/mysqldump -h db -p'§' shop > shop.sql
mysql.exe -uroot -p"§"
docker exec mysql sh -c 'mysql -uroot -p§'
ssh -p 2222 db "mariadb -p§ -e 'select 1'"
Run `mysql -p§` first.
{"command": "mysql -p\"§\" shop"}
subprocess.run(["mysql", "-u", user, "-p§"])
mysqladmin -u root password §
sshpass -p § ssh -p 2222 me@host
sshpass -p'§' scp a b:
run(['sshpass', '-p', '§', 'ssh'])
PGPASSWORD=§ psql -p 5432
MYSQL_PWD=§ mysql
SSHPASS=§ sshpass -e ssh -p 2222 host
REDISCLI_AUTH=§ redis-cli
psql -c "ALTER USER app WITH PASSWORD '§'"
CREATE USER 'a'@'%' IDENTIFIED BY '§';
redis-cli -h cache -p 6379 -a § ping
redis-server --requirepass §
mongosh -u admin -p § --port 27017
sqlcmd -S db -U sa -P §
sqlplus scott/§
rabbitmqctl add_user app §
docker login -u me -p § registry.example
helm registry login host --password §
az login -u me -p §
openssl pkcs12 -export -passout pass:§ -in a.pem
openssl enc -aes-256-cbc -k § -in a
openssl passwd -6 §
ldapsearch -x -D cn=admin -w § -b dc=shop
zip -r -P § a.zip src
unzip -P § a.zip
7z a -p§ a.7z src
smbclient //host/share -U 'me%§'
keytool -list -keystore a.jks -storepass §
ssh-keygen -t ed25519 -N "§" -f key
gpg --batch --passphrase § -c a
htpasswd -bc .htpasswd me §
kubectl -n shop create secret generic db --from-literal=url=§
gh secret set DEPLOY --body "§"
gh secret set DEPLOY -b§
echo § | gh secret set DEPLOY
echo -n "§" | npx wrangler secret put DEPLOY
printf '%s\n' '§' | vercel env add DEPLOY production
gh secret set DEPLOY <<< "§"
fly secrets set DEPLOY=§ -a shop
echo DEPLOY=§ | fly secrets import
echo § | docker login -u me --password-stdin
echo 'root:§' | sudo chpasswd
chpasswd <<< root:§
echo § | sudo -S apt update
echo § | sudo -u me -S ls
wget --http-password § host
sudo -S true <<<'§'
npm config set //registry.example/:_authToken §
npm config set _auth=§
aws configure set aws_secret_access_key §
aws ssm put-parameter --name a --type SecureString --value §
anything --password §
anything --db-password § --verbose
anything -u me --pass § sync
""".strip().split("\n")
COMMANDS += [
    "mysql -u root \\\n  -p§ \\\n  shop",
    "gh secret set DEPLOY <<'EOF'\n§\nEOF\nls",
    "cat <<EOF | chpasswd\nroot:§\nEOF",
    *("Passwort: §", "Datenbankpasswort = '§'", "Mot de passe\xa0: §", "contraseña: §", "DB_SENHA=§", "Hasło: §"),
    *(
        "Пароль: §",
        "пароль от базы: §",
        "数据库密码：§",
        "パスワード：§",
        "비밀번호: §",
        "ŞİFRE: §",
        '{"wachtwoord": "§"}',
    ),
]
# Here a plain word may be a name, or a word of a sentence.
WITH_A_DIGIT = [
    *("anything --token § run", "anything --api-key=§", "anything --client-secret '§'", "Login -Password § now"),
    *("Cookie: theme=dark; sid=§; lang=en", "curl -H 'cookie: a=§' host", '{"Cookie": "session=§"}'),
    "Set-Cookie: id=§; Expires=Wed, 21 Oct 2026 07:28:00 GMT; Path=/; HttpOnly",
    *("curl -b 'theme=dark; session=§' host", "curl --cookie sid=§ host", 'headers["Cookie"] = "sid=§"'),
    *(
        "Mein Passwort: § bitte",
        "密码：§，然后登录",
        "API-Schlüssel: §",
        "clé API : §",
        "секрет: §",
        "密钥=§",
        "clave: §",
    ),
]
ORDINARY = r"""
mkdir -p build/mysql -pv
ssh -p 2222 host
docker run -p 8080:80 nginx
docker run --name mongo -p 27017:27017 mongo
docker run -d mysql -p3306:3306
find /var/lib/mysql -print
mysql -u root -p shop
mysql -p$DB_PASSWORD -P3306
mysql -p"${DB_PASSWORD}" -p<password> -pPASSWORD
mysql -u root && mkdir -pv shop
sshpass -f file ssh -p 2222 host
sshpass -p "$(cat file)" ssh host
Pass the redis-cli -a option, or use sshpass -p with care.
The --password flag is gone, and --password always prompts.
  --password string   the account's password
psql --no-password shop
anything --token-file token1.txt
openssl rsa -passin env:KEY -in a.pem
echo "$TOKEN" | gh secret set DEPLOY
echo done | tee log | sudo tee -a /etc/passwd
gh secret set DEPLOY < token.txt
kubectl create configmap a --from-literal=mode=fast
npm config set registry example
curl -b cookies.txt host
Cookie: theme=dark; name=value
Set-Cookie: session=; Max-Age=31536000; Domain=shop1.example
Cookie: session=${id}
cookie = jar.get(name=name1)
"Passwort": "Password"
"contraseña": "Contraseña"
senha: "Digite sua senha"
Passwort: mindestens 8 Zeichen
密码：请输入密码
密码：至少8位
Пароль: обязателен
msgstr "Mot de passe :"
clave: nombre
senha = request.form["senha"]
""".strip().split("\n")


@pytest.mark.parametrize(
    ("template", "secret"),
    [*((each, "swordfish") for each in COMMANDS), *((each, "Zq7xKmVpLwRt") for each in COMMANDS + WITH_A_DIGIT)],
)
def test_the_secret_goes_and_the_rest_stays(template, secret):
    text, places = redact(template.replace("§", secret))
    ((line, kind),) = places
    assert text == template.replace("§", f"[REDACTED:{kind}]")
    assert line == template.partition("§")[0].count("\n")
    assert redact(text) == (text, [])


@pytest.mark.parametrize("text", ORDINARY)
def test_ordinary_commands_and_labels_stay(text):
    assert redact(text) == (text, [])


def test_a_quoted_password_goes_whole():
    assert redact("sshpass -p 'a b;c|d' ssh host")[0] == "sshpass -p '[REDACTED:password]' ssh host"


@given(
    st.lists(st.sampled_from(sorted({w for line in COMMANDS for w in line.split(" ")} | {*"\n\"'\\İ"})), max_size=20)
)
def test_lines_keep_their_numbers(words):
    original = " ".join(words).replace("§", "Zq7xKm")
    text, places = redact(original)
    assert text.count("\n") == original.count("\n")
    assert all(f"[REDACTED:{kind}]" in text.split("\n")[line] for line, kind in places)


@pytest.mark.parametrize("padding", [*range(80, 120, 3), *range(3950, 4000, 3)])
def test_no_cut_of_a_failed_command_shows_a_secret(padding):
    assert "Zq7" not in short_command(" " * padding + "psql postgres://me:Zq7xKmVpLwRt@host/shop")
    assert "Zq7" not in short_command(f"echo Zq7xKmVpLwRt{' ' * (padding % 40)} | gh secret set {'N' * padding}")


@pytest.mark.parametrize("padding", range(31_960, 32_000, 3))
def test_no_cut_of_long_output_shows_a_secret(padding):
    assert "Zq7" not in error_lines("\n" * padding + "error: postgres://me:Zq7xKmVpLwRt@host\n" + "ok\n" * 20_000)
